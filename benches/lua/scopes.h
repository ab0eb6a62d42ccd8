/* Included before each file of Lua. `run` puts SCOPE(name) at the top of each function that is listed
 * here, and BUILD chooses what that does. */
#include <timevar/timevar.h>

/* The twenty with the most samples in `perf record` of workload.lua without scopes, most first. */
#define HOTTEST(X)                                                                                \
    X(luaV_execute) X(internshrstr) X(lua_tolstring) X(sweepstep) X(propagatemark)                \
    X(luaD_precall) X(match) X(classend) X(match_class) X(matchbracketclass)                      \
    X(luaV_equalobj) X(luaD_poscall) X(luaH_newkey) X(str_find_aux) X(luaH_next)                  \
    X(lua_geti) X(lua_tointegerx) X(luaS_remove) X(lua_getmetatable) X(lua_type)

#define INDEX(name) index_of_##name,
enum { HOTTEST(INDEX) FUNCTIONS };

extern tv_phase phases[FUNCTIONS];
extern uint64_t counts[FUNCTIONS];

#define NONE 0
#define COUNTS 1
#define SCOPES 2
#define TRACY 3

#if BUILD == SCOPES
static inline void end_scope(const tv_token *token) { tv_pop(*token); }
#define SCOPE(name) __attribute__((cleanup(end_scope))) tv_token scope_token = tv_push(phases[index_of_##name])
#elif BUILD == TRACY
#include <tracy/TracyC.h>
static inline void end_zone(const TracyCZoneCtx *zone) { TracyCZoneEnd(*zone); }
#define SCOPE(name)                                                                            \
    static const struct ___tracy_source_location_data location = {#name, #name, __FILE__, __LINE__, 0}; \
    __attribute__((cleanup(end_zone))) TracyCZoneCtx zone = ___tracy_emit_zone_begin(&location, 1)
#elif BUILD == COUNTS
#define SCOPE(name) counts[index_of_##name]++
#else
#define SCOPE(name)
#endif

/* Lua would seed its hashes from the time, which changes how often the functions are called. */
#define luai_makeseed(state) 0
