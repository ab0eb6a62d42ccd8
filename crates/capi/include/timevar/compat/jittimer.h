// CoreCLR's JitTimer, on many threads, over your own table of CompPhaseNameMacro lines.
//
// The table is "compphases.h" on the include path, unless TIMEVAR_COMPPHASES names another. It may
// have any of the three forms. Define TIMEVAR_HAVE_PHASES if you declare `enum Phases` yourself.
#ifndef TIMEVAR_COMPAT_JITTIMER_H
#define TIMEVAR_COMPAT_JITTIMER_H

#include "../timevar.h"

#ifndef TIMEVAR_COMPPHASES
#define TIMEVAR_COMPPHASES "compphases.h"
#endif

#ifndef TIMEVAR_HAVE_PHASES
enum Phases {
#define CompPhaseNameMacro(id, ...) id,
#include TIMEVAR_COMPPHASES
#undef CompPhaseNameMacro
    PHASE_NUMBER_OF
};
#endif

// Times one method, from its construction until Terminate or its destruction.
class JitTimer {
public:
    // The kind, such as a tier, sets methods apart in timevar's own reports.
    explicit JitTimer(unsigned ilBytes, const char *methodName = "", const char *kind = "method")
        : table_(Declared()), method_(tv_begin_unit(tv_phase_new(kind), methodName)), laps_(tv_begin_laps()) {
        tv_set_unit_size(method_, ilBytes);
    }
    JitTimer(const JitTimer &) = delete;
    JitTimer &operator=(const JitTimer &) = delete;
    ~JitTimer() { Terminate(); }

    // Gives the phase the time since the last call.
    void EndPhase(Phases phase) { tv_lap(laps_, table_.Phase(phase)); }

    // Also keeps the number of IR nodes, if the table measures them after this phase.
    void EndPhase(Phases phase, unsigned nodeCount) {
        EndPhase(phase);
        if (table_.Measures(phase)) tv_gauge(table_.Phase(phase), nodeCount);
    }

    // Makes the phase for one API of the runtime. Keep it, and pass it to CLRApiCallEnter.
    static tv_phase DeclareApi(const char *name) {
        Declared();
        tv_phase api = tv_phase_new(name);
        tv_set_parent(api, tv_phase_new("CLR API calls"));
        return api;
    }

    // The call's time is taken out of the phase that it interrupts. Calls do not nest.
    void CLRApiCallEnter(tv_phase api) { call_ = tv_push(api); }
    void CLRApiCallLeave() {
        tv_pop(call_);
        call_ = 0;
    }

    // Has this method count in the filtered summary too.
    void MeetsFilter() { tv_select_unit(method_); }

    void Terminate() {
        tv_pop(method_);
        method_ = laps_ = 0;
    }

    static void PrintCompTimeStats(FILE *file) {
        Declared();
        tv_print(nullptr, "coreclr", file);
    }

    // From now on, appends a row per method to the file.
    static bool OpenCsv(const char *path) {
        const Table &table = Declared();
        tv_phase gauges[PHASE_NUMBER_OF];
        size_t count = 0;
        for (int phase = 0; phase < PHASE_NUMBER_OF; phase++)
            if (table.Measures(phase)) gauges[count++] = table.Phase(phase);
        return tv_log_units(path, table.phases, PHASE_NUMBER_OF, gauges, count) == 0;
    }

private:
    // The overloads tell the old, the middle and the current form apart.
    struct Line {
        tv_line line;
        bool measuresIR;
        Line(const char *name, const char *shortName, bool, int parent, bool measureIR = false)
            : line{name, nullptr, shortName, parent}, measuresIR(measureIR) {}
        Line(const char *name, bool hasChildren, int parent, bool measureIR)
            : Line(name, static_cast<const char *>(nullptr), hasChildren, parent, measureIR) {}
    };

    struct Table {
        tv_phase phases[PHASE_NUMBER_OF] = {};
        bool measuresIR[PHASE_NUMBER_OF];

        Table() {
            const Line table[] = {
#define CompPhaseNameMacro(id, ...) Line(__VA_ARGS__),
#include TIMEVAR_COMPPHASES
#undef CompPhaseNameMacro
            };
            tv_line lines[PHASE_NUMBER_OF];
            for (int phase = 0; phase < PHASE_NUMBER_OF; phase++) {
                lines[phase] = table[phase].line;
                measuresIR[phase] = table[phase].measuresIR;
            }
            tv_init();
            tv_declare(lines, PHASE_NUMBER_OF, phases);
        }

        static bool Holds(int phase) { return phase >= 0 && phase < PHASE_NUMBER_OF; }
        tv_phase Phase(int phase) const { return Holds(phase) ? phases[phase] : 0; }
        bool Measures(int phase) const { return Holds(phase) && measuresIR[phase]; }
    };

    static const Table &Declared() {
        static const Table table;
        return table;
    }

    const Table &table_;
    tv_token method_;
    tv_token laps_;
    tv_token call_ = 0;
};

#endif
