/* timevar.h includes this where it can. It makes tv_push and tv_pop count the calls of a hot path in
 * place, since calling the library would cost more than all that there is to do. For anything else they
 * call it as usual. Nothing here is for programs to use by name.
 *
 * The library's hot_table.rs describes the table. A library with another layout shares none, and then
 * gets every call. */
#ifndef TIMEVAR_INLINE_H
#define TIMEVAR_INLINE_H

#define TIMEVAR_TABLE_LAYOUT 1

/* Each file has a definition, and the linker keeps one. */
#define TIMEVAR_SHARED __attribute__((weak, used, visibility("hidden")))
#define TIMEVAR_INLINE static __inline__ __attribute__((always_inline, no_instrument_function))
#define TIMEVAR_CALLED static __attribute__((noinline, unused, nothrow, no_instrument_function))

#ifdef __cplusplus
extern "C" {
#endif

TIMEVAR_API void tv_share_hot_tables(uint32_t layout, void (*set_table)(void *));

/* A thread with no table has this one, which no push or pop matches. That saves both a test. */
extern uint64_t timevar_no_table_1[3] __attribute__((visibility("hidden")));
TIMEVAR_SHARED uint64_t timevar_no_table_1[3] = {((uint64_t)1 << 32) + 1, 0, 0};
extern __thread uint64_t *timevar_table_1 __attribute__((visibility("hidden")));
TIMEVAR_SHARED __thread uint64_t *timevar_table_1 = timevar_no_table_1;
extern __thread char timevar_has_asked_1 __attribute__((visibility("hidden")));
TIMEVAR_SHARED __thread char timevar_has_asked_1 = 0;

TIMEVAR_CALLED void timevar_set_table(void *table) {
    timevar_table_1 = table ? (uint64_t *)table : timevar_no_table_1;
}

TIMEVAR_CALLED tv_token timevar_ask_and_push(tv_phase phase) {
    timevar_has_asked_1 = 1;
    tv_share_hot_tables(TIMEVAR_TABLE_LAYOUT, timevar_set_table);
    return tv_push(phase);
}

TIMEVAR_CALLED tv_token timevar_call_push(tv_phase phase) {
    return timevar_has_asked_1 ? tv_push(phase) : timevar_ask_and_push(phase);
}

/* These steps are in assembly, in both dialects, for three reasons. A compiler could keep a thread-local's
 * address across a call, in which a fiber may change threads. A count has to change in one instruction, so
 * that no signal handler comes between its load and its store. And volatile accesses take a third more.
 *
 * The table has the place at byte 0, the mask at 8, the keys from 16 and the counters from 524304. */
#define TIMEVAR_LOAD_TABLE "{movq %%fs:timevar_table_1@tpoff, %[table]|mov %[table], fs:[timevar_table_1@tpoff]}\n\t"

TIMEVAR_INLINE tv_token timevar_count_or_push(tv_phase phase) {
    uint64_t table, slot, place, token;
    int is_missing, is_due;
    __asm__ __volatile__(TIMEVAR_LOAD_TABLE
        "{movq (%[table]), %[place]|mov %[place], [%[table]]}\n\t"
        "{leal (%[place], %q[phase]), %k[slot]|lea %k[slot], [%[place] + %q[phase]]}\n\t"
        "{andl 8(%[table]), %k[slot]|and %k[slot], [%[table] + 8]}\n\t"
        "{movq 16(%[table], %[slot], 8), %[token]|mov %[token], [%[table] + %[slot] * 8 + 16]}\n\t"
        "cmp %k[token], %k[place]"
        : [table] "=&r"(table), [slot] "=&r"(slot), [place] "=&r"(place), [token] "=&r"(token), "=@ccne"(is_missing)
        : [phase] "r"(phase));
    if (__builtin_expect(is_missing, 0)) return timevar_call_push(phase);
    __asm__ __volatile__(
        "{testq $0x8000, 524304(%[table], %[slot], 8)|test qword ptr [%[table] + %[slot] * 8 + 524304], 0x8000}"
        : "=@ccz"(is_due)
        : [table] "r"(table), [slot] "r"(slot));
    if (__builtin_expect(is_due, 0)) return timevar_call_push(phase);
    __asm__ __volatile__(
        "{movl 20(%[table], %[slot], 8), %k[place]|mov %k[place], [%[table] + %[slot] * 8 + 20]}\n\t"
        "{movq %[place], (%[table])|mov [%[table]], %[place]}\n\t"
        "{addq $0xffff, 524304(%[table], %[slot], 8)|add qword ptr [%[table] + %[slot] * 8 + 524304], 0xffff}"
        : [place] "=&r"(place)
        : [table] "r"(table), [slot] "r"(slot));
    return token;
}

/* GCC warns of a variable that is set in two places and lives across a setjmp. The copy is set in one. */
TIMEVAR_INLINE tv_token timevar_inline_push(tv_phase phase) {
    tv_token copy;
    __asm__ __volatile__("{movq %1, %0|mov %0, %1}" : "=r"(copy) : "r"(timevar_count_or_push(phase)));
    return copy;
}

TIMEVAR_INLINE void timevar_inline_pop(tv_token token) {
    uint64_t table;
    int is_innermost;
    __asm__ __volatile__(TIMEVAR_LOAD_TABLE "{cmpq %[within], (%[table])|cmp [%[table]], %[within]}"
        : [table] "=&r"(table), "=@cce"(is_innermost)
        : [within] "r"(token >> 32));
    if (__builtin_expect(is_innermost, 1)) {
        __asm__ __volatile__("{movq %[around], (%[table])|mov [%[table]], %[around]}"
            :
            : [table] "r"(table), [around] "r"(token & 0xffffffff));
    } else {
        tv_pop(token);
    }
}

#ifdef __cplusplus
}
#endif

#define tv_push(...) timevar_inline_push(__VA_ARGS__)
#define tv_pop(...) timevar_inline_pop(__VA_ARGS__)

#endif
