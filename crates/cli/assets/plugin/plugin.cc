// Times GCC's passes with timevar, and samples its front end. The command builds this for the GCC in use.
//
// GCC tells a plugin when a pass starts, but not when it ends. So exactly one row is open at any
// time, and it lasts until the next event of any kind. GCC has no event at the end of some lists of
// passes, so the plugin appends a pass of its own to those. It all runs on the compiler's one thread.
#include "gcc-plugin.h"
#include "plugin-version.h"

#include "context.h"
#include "function.h"
#include "pass_manager.h"
#include "tree-pass.h"
#include "tree.h"

// A GCC that was built without C++ lacks this header. It has to come before those on diagnostics.
#if __has_include("cp/cp-tree.h")
#include "cp/cp-tree.h"
#define TIMEVAR_HAS_CXX_HEADERS
#endif

#include "basic-block.h"
#include "diagnostic.h"
#include "langhooks.h"
#include "opts.h"
#include "plugin.h"
#include "toplev.h"

#include <pthread.h>

#include "library.h"

#include "front_end.h"
#include "function_name.h"
#include "own_time.h"

int plugin_is_GPL_compatible;

namespace {

const char *const timevar_names[] = {
    nullptr,
#define DEFTIMEVAR(id, name) name,
#include "timevar.def"
#undef DEFTIMEVAR
};

uint64_t open_row, open_unit, open_collection;
function *unit_function;
// The row for time outside passes, at this stage of the compilation.
const char *outside;
bool is_expanding;

uint32_t new_phase_for(const opt_pass *pass) {
    if (pass->tv_id != TV_NONE) return tv_phase_new(timevar_names[pass->tv_id]);
    char name[128];
    snprintf(name, sizeof name, "pass %s", !pass->name ? "(unnamed)" : pass->name + (pass->name[0] == '*'));
    return tv_phase_new(name);
}

// Passes run hundreds of times for each function, so their phases are looked up by name only once.
uint32_t phase_of(const opt_pass *pass) {
    struct entry {
        const opt_pass *pass;
        uint32_t phase;
    };
    static entry cache[1021];
    entry &found = cache[reinterpret_cast<uintptr_t>(pass) % ARRAY_SIZE(cache)];
    if (found.pass != pass) found = {pass, new_phase_for(pass)};
    return found.phase;
}

// Ends the open row and begins one for `phase`. Each function that passes work on is a unit.
void begin_row(uint32_t phase, function *within) {
    if (within == unit_function) {
        open_row = tv_switch(open_row, phase);
        return;
    }
    tv_pop(open_row);
    tv_pop(open_unit);
    open_unit = 0;
    unit_function = within;
    if (within) {
        const function_name name(within->decl);
        open_unit = tv_begin_unit(tv_phase_new(is_expanding ? "function" : "function, early passes"), name.text());
        if (const char *source = DECL_SOURCE_FILE(within->decl)) tv_set_unit_label(open_unit, "source", timevar_gcc_label_for(source));
        if (within->cfg) tv_set_unit_size(open_unit, n_basic_blocks_for_fn(within));
    }
    open_row = tv_push(phase);
}

void leave_passes(const char *row) {
    outside = row;
    begin_row(tv_phase_new(row), nullptr);
}

bool reads_objects() { return strcmp(lang_hooks.name, "GNU GIMPLE") == 0; }

void begin_front_end(void *, void *) {
    if (reads_objects()) return;
    if (headers::are_in_this_language()) front_end::start();
    // The C compiler preprocesses as it parses, so it has one row for both.
    leave_passes(front_end::is_sampling && templates::are_in_this_language() ? "(front end: preprocessing)" : "(front end)");
}

// GCC has no event for the end of preprocessing, but the first declaration follows within microseconds.
void note_parsing(void *, void *) {
    if (front_end::is_parsing || !front_end::is_sampling || !templates::are_in_this_language()) return;
    front_end::is_parsing = true;
    leave_passes("(front end: parsing)");
}

void begin_pass(void *pass, void *) {
    front_end::stop();
    begin_row(phase_of(static_cast<opt_pass *>(pass)), cfun);
}

void begin_collection(void *, void *) {
    front_end::is_collecting_garbage = true;
    open_collection = tv_interrupt(tv_phase_new("(garbage collection)"));
}

void end_collection(void *, void *) {
    tv_pop(open_collection);
    front_end::is_collecting_garbage = false;
}

// A pass that never runs. When GCC asks its gate() whether it should, the pass before it is over.
// It has the hooks of a whole-program pass, all empty, so that it can end any list.
class end_of_list : public ipa_opt_pass_d {
public:
    end_of_list(const pass_data &data, const char *row)
        : ipa_opt_pass_d(data, g, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, 0, nullptr, nullptr), row_(row) {}
    bool gate(function *) override {
        // GCC also asks every gate when it walks a list to call hooks, as it does for each function
        // body that it reads in the middle of another pass. Only when it is running the list does it
        // make this the current pass first.
        if (current_pass == this) leave_passes(row_);
        return false;
    }

    // The usual operators would have every compiler load the C++ library, which takes longer than all
    // the rest of the plugin's start.
    static void *operator new(size_t size) { return xmalloc(size); }
    static void operator delete(void *pass) { free(pass); }

private:
    const char *row_;
};

void mark_end(opt_pass *list, const char *row) {
    while (list->next) list = list->next;
    const pass_data data = {list->type, "*timevar", OPTGROUP_NONE, TV_NONE, 0, 0, 0, 0, 0};
    list->next = new end_of_list(data, row);
}

// Whole-program passes also do work in hooks, for which GCC has no events, so each hook is replaced
// by one that times it. A hook is a plain function pointer, so each pass needs its own instance.
template <int index>
struct hooks {
    static ipa_opt_pass_d *pass;
    static void (*summarise)();
    static unsigned (*transform)(cgraph_node *);

    static void timed_summarise() {
        begin_row(phase_of(pass), nullptr);
        summarise();
        leave_passes(outside);
    }

    static unsigned timed_transform(cgraph_node *node) {
        begin_row(phase_of(pass), unit_function);
        unsigned todo = transform(node);
        begin_row(tv_phase_new(outside), unit_function);
        return todo;
    }

    static void wrap(opt_pass *next) {
        if (!next) return;
        if (next->type == IPA_PASS) {
            pass = static_cast<ipa_opt_pass_d *>(next);
            if ((summarise = pass->generate_summary)) pass->generate_summary = timed_summarise;
            if ((transform = pass->function_transform)) pass->function_transform = timed_transform;
        }
        hooks<index + 1>::wrap(next->next);
    }
};

template <int index> ipa_opt_pass_d *hooks<index>::pass;
template <int index> void (*hooks<index>::summarise)();
template <int index> unsigned (*hooks<index>::transform)(cgraph_node *);

template <>
struct hooks<32> {
    static void wrap(opt_pass *) {}
};

// Returns `,key=value` for a list of labels. A comma in the value would end the label.
char *label(const char *key, const char *value) {
    char *text = concat(",", key, "=", value ? value : "", NULL);
    for (char *comma; (comma = strchr(text + 1, ','));) *comma = '_';
    return text;
}

// Tells the partitions of one link from those of another with the same output name. GCC names the
// input of each `BASE.ltransN.o`, where BASE is a temporary name, or a local one under -save-temps.
const char *link_label() {
    if (!flag_ltrans || !main_input_filename || !strstr(lbasename(main_input_filename), ".ltrans")) return "";
    char *base = lrealpath(main_input_filename);
    if (char *suffix = strstr(const_cast<char *>(lbasename(base)), ".ltrans")) *suffix = 0;
    return label("link", base);
}

void start(const char *role) {
    const char *file = reads_objects() ? lbasename(dump_base_name ? dump_base_name : "") : main_input_filename;
    timevar_gcc_start(concat("role=", role, label("file", file), link_label(), NULL));
}

// With -g, GCC writes its flags into the object file. This takes the one that loaded this plugin off
// that list, so that the file is the same as without it.
void forget_own_flag(const char *plugin_path) {
    unsigned kept = 0;
    for (unsigned at = 0; at < save_decoded_options_count; at++) {
        const cl_decoded_option &option = save_decoded_options[at];
        if (option.opt_index != OPT_fplugin_ || strcmp(option.arg, plugin_path)) save_decoded_options[kept++] = option;
    }
    save_decoded_options_count = kept;
}

const char *own_name;

// Before the message of an internal error, GCC lists the plugins that have callbacks. This one leaves
// that list first, so that the message is the same as without it.
template <typename Context>
void before_internal_error(Context *, const char *, va_list *) {
    for (int event = 0; event < PLUGIN_EVENT_FIRST_DYNAMIC; event++) {
        while (unregister_callback(own_name, event) == PLUGEVT_SUCCESS) {}
    }
    warn_if_plugins();
}

// The hook is a field up to GCC 13, has another name in 14, and a method that sets it since.
template <typename Context>
auto hook_internal_errors(Context *it) -> decltype(void(it->internal_error)) { it->internal_error = before_internal_error<Context>; }
template <typename Context>
auto hook_internal_errors(Context *it, int = 0) -> decltype(void(it->m_internal_error)) { it->m_internal_error = before_internal_error<Context>; }
template <typename Context>
auto hook_internal_errors(Context *it, long = 0) -> decltype(it->set_internal_error_callback(nullptr)) { it->set_internal_error_callback(before_internal_error<Context>); }
inline void hook_internal_errors(...) {}

}  // namespace

int plugin_init(plugin_name_args *plugin, plugin_gcc_version *version) {
    // GCC's own plugin_default_version_check also compares paths, which differ in a toolchain that
    // has been moved.
    if (strcmp(version->basever, gcc_version.basever) || strcmp(version->datestamp, gcc_version.datestamp)) return 1;
    const own_time counted;
    forget_own_flag(plugin->full_name);
    own_name = plugin->base_name;
    hook_internal_errors(global_dc);
    start(flag_wpa ? "wpa" : flag_ltrans ? "ltrans" : reads_objects() ? "lto" : lbasename(progname));
    // The whole-program stage of a link (WPA) forks to write its partitions. Each child writes a
    // profile of its own, and gets another role so that it is not taken for a second WPA.
    pthread_atfork(nullptr, nullptr, [] { start("streaming"); });
    leave_passes(reads_objects() ? "(streaming in)" : "(start-up)");

    gcc::pass_manager *passes = g->get_passes();
    mark_end(passes->all_lowering_passes, "(gimplification and call graph)");
    mark_end(passes->all_small_ipa_passes, flag_lto ? "(streaming out)" : "(between passes)");
    mark_end(passes->all_regular_ipa_passes, flag_wpa ? "(partitioning and streaming out)" : "(between passes)");
    mark_end(passes->all_late_ipa_passes, "(between passes)");
    hooks<0>::wrap(passes->all_regular_ipa_passes);

    const auto on = [plugin](plugin_event event, plugin_callback_func callback) { register_callback(plugin->base_name, event, callback, nullptr); };
    on(PLUGIN_START_UNIT, begin_front_end);
    on(PLUGIN_FINISH_DECL, note_parsing);
    on(PLUGIN_FINISH_TYPE, note_parsing);
    on(PLUGIN_START_PARSE_FUNCTION, note_parsing);
    on(PLUGIN_PASS_EXECUTION, begin_pass);
    on(PLUGIN_ALL_IPA_PASSES_START, [](void *, void *) { front_end::stop(), leave_passes("(between passes)"); });
    on(PLUGIN_ALL_IPA_PASSES_END, [](void *, void *) { leave_passes("(between passes)"); });
    on(PLUGIN_ALL_PASSES_START, [](void *, void *) { is_expanding = true; });
    on(PLUGIN_ALL_PASSES_END, [](void *, void *) { is_expanding = false, leave_passes("(between passes)"); });
    on(PLUGIN_FINISH_UNIT, [](void *, void *) { front_end::stop(), leave_passes("(finalisation)"); });
    on(PLUGIN_FINISH, [](void *, void *) { front_end::stop(), own_time::report(); });
    on(PLUGIN_GGC_START, begin_collection);
    on(PLUGIN_GGC_END, end_collection);
    return 0;
}
