// The functions of the shared library that the command holds.
#pragma once

extern "C" {

// These are declared in timevar/timevar.h, which is not installed with the command.
uint32_t tv_phase_new(const char *name);
uint64_t tv_push(uint32_t phase);
void tv_pop(uint64_t token);
uint64_t tv_switch(uint64_t token, uint32_t next);
uint64_t tv_interrupt(uint32_t phase);
uint64_t tv_begin_unit(uint32_t kind, const char *name);
void tv_set_unit_size(uint64_t unit, uint64_t size);
void tv_set_unit_label(uint64_t unit, const char *key, const char *value);

// These are only for this plugin. library/gcc.rs and library/long_labels.rs define and explain them.
void timevar_gcc_start(const char *labels);
void timevar_gcc_add_include(const char *file, uint32_t parent, uint64_t self_ns);
void timevar_gcc_add_directive(uint32_t from, const char *name);
void timevar_gcc_add_template(const char *name, uint64_t total_ns, uint64_t self_ns);
void timevar_gcc_finish(double instantiation_share);
void timevar_gcc_cannot_sample();
const char *timevar_gcc_label_for(const char *path);
}
