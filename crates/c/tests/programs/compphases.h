// One table, in the form that FORM picks.
#if FORM == 0
#define PHASE(id, name, shortName, hasChildren, parent, measureIR) CompPhaseNameMacro(id, name, shortName, hasChildren, parent)
#elif FORM == 1
#define PHASE(...) CompPhaseNameMacro(__VA_ARGS__)
#else
#define PHASE(id, name, shortName, hasChildren, parent, measureIR) CompPhaseNameMacro(id, name, hasChildren, parent, measureIR)
#endif
PHASE(PHASE_READ, "Read (1, \"fast\")", "READ", false, -1, true)
PHASE(PHASE_ALLOCATE, "Allocate", "RA", true, -1, false)
PHASE(PHASE_COLOUR, "Colour", "RA-C", false, PHASE_ALLOCATE, false)
PHASE(PHASE_SPILL, "Spill", "RA-S", false, PHASE_ALLOCATE, false)
PHASE(PHASE_CLR_API, "CLR API calls", "CLR-API", false, -1, false)
#undef PHASE
#undef CompPhaseNameMacro
