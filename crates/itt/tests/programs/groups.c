/* One or two calls of every group, through Intel's own static part. */
#define INTEL_ITTNOTIFY_API_PRIVATE
#include <ittnotify.h>
#include <legacy/ittnotify.h>
#include <pthread.h>
#include <unistd.h>

static __itt_domain *domain;
static __itt_id id = {1, 2, 3};

static void task(__itt_domain *in, const char *name) {
    __itt_task_begin(in, __itt_null, __itt_null, __itt_string_handle_create(name));
    __itt_task_end(in);
}

static void *worker(void *caller) {
    __itt_thread_set_name("a worker with a long name");
    __itt_stack_callee_enter(caller);
    task(domain, "stitched");
    __itt_stack_callee_leave(caller);
    __itt_task_end_overlapped(domain, id);
    __itt_frame_end_v3(domain, NULL);
    __itt_thread_ignore();
    task(domain, "ignored");
    return NULL;
}

int main(void) {
    domain = __itt_domain_create("app");
    __itt_counter early = __itt_counter_create("early", "app");
    __itt_counter level = __itt_counter_create_typed("level", "app", __itt_metadata_double);
    __itt_string_handle *outer = __itt_string_handle_create("outer");
    __itt_model_site site;
    __itt_model_site_instance instance;
    double value = 2.6;
    pthread_t thread;

    __itt_task_end(domain);
    __itt_task_begin(domain, __itt_null, __itt_null, outer);
    __itt_heap_function allocator = __itt_heap_function_create("arena", "heap");
    __itt_heap_allocate_begin(allocator, 4096, 0);
    __itt_heap_allocate_end(allocator, NULL, 4096, 0);
    __itt_task_begin_overlapped(domain, id, __itt_null, __itt_string_handle_create("overlapped"));
    __itt_frame_begin_v3(domain, NULL);
    __itt_caller caller = __itt_stack_caller_create();
    pthread_create(&thread, NULL, worker, caller);
    pthread_join(thread, NULL);
    __itt_stack_caller_destroy(caller);
    __itt_task_end(domain);
    task(__itt_domain_create("library"), "outer");

    __itt_region_begin(domain, id, __itt_null, __itt_string_handle_create("region"));
    __itt_region_end(domain, id);
    __itt_region_end(domain, id);
    __itt_frame_submit_v3(domain, NULL, __itt_get_timestamp(), __itt_timestamp_none);
    __itt_marker(domain, __itt_null, __itt_string_handle_create("marker"), __itt_scope_task);
    __itt_mark(__itt_mark_create("mark"), NULL);
    __itt_event event = __itt_event_create("event, and not this", 5);
    __itt_event_start(event);
    __itt_event_end(event);
    __itt_counter_inc_delta(early, 5);
    __itt_counter_dec(early);
    __itt_counter_set_value(level, &value);
    __itt_sync_create(&value, "mutex", "queue lock", __itt_attr_mutex);
    __itt_sync_prepare(&value);
    usleep(20000);
    __itt_sync_acquired(&value);
    __itt_model_site_begin(&site, &instance, "site");
    __itt_model_site_end(&site, &instance);
    __itt_suppress_push(__itt_suppress_all_errors);
    __itt_memory_read(&value, sizeof value);

    __itt_pause();
    task(domain, "paused");
    __itt_resume();
    task(domain, "resumed");
    __itt_detach();
    __itt_resume();
    task(domain, "detached");
    return 0;
}
