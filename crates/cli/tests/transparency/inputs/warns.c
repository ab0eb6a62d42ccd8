void warns(void) { int unused; }
