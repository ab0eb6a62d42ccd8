/* timevar.h includes this where it can. It lets the compiler count the calls of a hot path in place, since
 * calling the library would cost more than all that there is to do. Wherever the compiler does not inline
 * tv_push and tv_pop, they are the library's own. Nothing here is for programs to use by name.
 *
 * The library's hot_table.rs describes the table. The 1 in these names is the version of its layout. A
 * library with another layout shares no table, and then gets every call. */
#ifndef TIMEVAR_INLINE_H
#define TIMEVAR_INLINE_H

/* Each file has a definition, and the linker keeps one. */
#define TIMEVAR_SHARED __attribute__((__weak__, __used__, __visibility__("hidden")))
#define TIMEVAR_INLINE extern __inline__ __attribute__((__gnu_inline__, __no_instrument_function__))

#ifdef __cplusplus
extern "C" {
#endif

/* As tv_push. It also tells the library how far timevar_table_1 is from the thread pointer. */
TIMEVAR_API tv_token tv_push_for_layout_1(tv_phase, intptr_t);
TIMEVAR_API void tv_pop_for_layout_1(tv_token);

/* A thread with no table has this one, which no push or pop matches. That saves both a test. */
extern uint64_t timevar_no_table_1[3] __attribute__((__visibility__("hidden")));
TIMEVAR_SHARED uint64_t timevar_no_table_1[3] = {0x100000001, 0, 0};
extern __thread uint64_t *timevar_table_1 __attribute__((__visibility__("hidden")));
TIMEVAR_SHARED __thread uint64_t *timevar_table_1 = timevar_no_table_1;

/* These steps are in assembly, in both dialects, for three reasons. A compiler could keep a thread-local's
 * address across a call, in which a fiber may change threads. A count has to change in one instruction, so
 * that no signal handler comes between its load and its store. And volatile accesses take a third more.
 *
 * The table has the place at byte 0, the mask at 8, the keys from 16 and the counters from 524304. Its offset
 * is asked for in a way that links into a shared library too. In a program, the linker makes it a constant. */
#define TIMEVAR_LOAD_OFFSET "{movq timevar_table_1@gottpoff(%%rip), %0|mov %0, [rip + timevar_table_1@gottpoff]}\n\t"
#define TIMEVAR_LOAD_TABLE TIMEVAR_LOAD_OFFSET "{movq %%fs:(%0), %0|mov %0, fs:[%0]}\n\t"

TIMEVAR_INLINE tv_token tv_push(tv_phase timevar_phase) {
    uint64_t timevar_table, timevar_slot, timevar_place, timevar_key;
    tv_token timevar_token;
    intptr_t timevar_offset;
    int timevar_needs_call;
    __asm__ __volatile__(TIMEVAR_LOAD_TABLE
        "{movq (%0), %2|mov %2, [%0]}\n\t"
        "{leal (%2, %q5), %k1|lea %k1, [%2 + %q5]}\n\t"
        "{andl 8(%0), %k1|and %k1, [%0 + 8]}\n\t"
        "{movq 16(%0, %1, 8), %3|mov %3, [%0 + %1 * 8 + 16]}\n\t"
        "cmp %k3, %k2"
        : "=&r"(timevar_table), "=&r"(timevar_slot), "=&r"(timevar_place), "=&r"(timevar_key), "=@ccne"(timevar_needs_call)
        : "r"(timevar_phase));
    if (__builtin_expect(!timevar_needs_call, 1)) {
        /* Is a sample due? */
        __asm__ __volatile__("{testq $0x8000, 524304(%1, %2, 8)|test qword ptr [%1 + %2 * 8 + 524304], 0x8000}"
            : "=@ccz"(timevar_needs_call)
            : "r"(timevar_table), "r"(timevar_slot));
    }
    if (__builtin_expect(!timevar_needs_call, 1)) {
        __asm__ __volatile__(
            "{movl 20(%1, %2, 8), %k0|mov %k0, [%1 + %2 * 8 + 20]}\n\t"
            "{movq %0, (%1)|mov [%1], %0}\n\t"
            "{addq $0xffff, 524304(%1, %2, 8)|add qword ptr [%1 + %2 * 8 + 524304], 0xffff}"
            : "=&r"(timevar_place)
            : "r"(timevar_table), "r"(timevar_slot));
    } else {
        __asm__ __volatile__(TIMEVAR_LOAD_OFFSET : "=r"(timevar_offset));
        timevar_key = tv_push_for_layout_1(timevar_phase, timevar_offset);
    }
    /* GCC warns of a variable that is set in two places and lives across a setjmp. This copy is set in one. */
    __asm__ __volatile__("{movq %1, %0|mov %0, %1}" : "=r"(timevar_token) : "r"(timevar_key));
    return timevar_token;
}

TIMEVAR_INLINE void tv_pop(tv_token timevar_token) {
    uint64_t timevar_table;
    int timevar_is_innermost;
    __asm__ __volatile__(TIMEVAR_LOAD_TABLE "{cmpq %2, (%0)|cmp [%0], %2}"
        : "=&r"(timevar_table), "=@cce"(timevar_is_innermost)
        : "r"(timevar_token >> 32));
    if (__builtin_expect(timevar_is_innermost, 1)) {
        __asm__ __volatile__("{movq %1, (%0)|mov [%0], %1}" : : "r"(timevar_table), "r"(timevar_token & 0xffffffff));
    } else {
        tv_pop_for_layout_1(timevar_token);
    }
}

#ifdef __cplusplus
}
#endif

#endif
