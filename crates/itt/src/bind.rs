//! Fills the static part's table with this collector's functions.
//!
//! It runs on whichever thread first calls ITT, while that thread holds the static part's lock. Every
//! entry is written: one that has no function here gets the static part's own do-nothing value.

use crate::groups::SELECTED;
use crate::text::Text;
use crate::{control, counters, handles, intervals, phases, stitch, sync, tasks};
use std::ffi::{c_char, c_int};

/// One function in the table, laid out as `__itt_api_info`.
#[repr(C)]
struct Entry {
    name: Text,
    function: *mut *const (),
    init: usize,
    null: *const (),
    groups: c_int,
}

/// The first fields of `__itt_global`, which are the same in every version of the static part.
#[repr(C)]
struct Global {
    magic_versions_and_flags: [libc::c_long; 7],
    mutex: libc::pthread_mutex_t,
    library_handler_and_path: [usize; 3],
    entries: *const Entry,
}

/// Programs such as OpenCV call nothing else unless this gives a string.
extern "C" fn api_version() -> *const c_char {
    concat!("timevar ", env!("CARGO_PKG_VERSION"), "\0")
        .as_ptr()
        .cast()
}

/// Our function for the ITT function called `$name`. A C function may be passed more arguments than
/// it reads, so ours leave out the last ones that they do not need, and one can serve several names.
macro_rules! by_name {
    ($name:expr; $($($itt:ident)|+ => $ours:expr,)*) => {
        $(if [$(concat!("__itt_", stringify!($itt))),+].contains(&$name) { Some($ours as *const ()) } else)* { None }
    };
}

/// A function that only counts its calls, for each of the listed ITT functions.
macro_rules! counted {
    ($name:expr; $($itt:ident)*) => {
        by_name!($name; $($itt => {
            extern "C" fn count() -> usize {
                phases::count(concat!("__itt_", stringify!($itt)));
                0
            }
            count
        },)*)
    };
}

/// The functions that every group needs.
fn always_bound(name: &str) -> Option<*const ()> {
    by_name!(name;
        api_version => api_version,
        domain_create => handles::domain_create,
        string_handle_create => handles::string_handle_create,
    )
}

/// The functions that are bound only if their group is selected.
fn bound_if_selected(name: &str) -> Option<*const ()> {
    by_name!(name;
        pause => control::pause,
        resume => control::resume,
        detach => control::detach,
        pause_scoped => control::scoped::<true>,
        resume_scoped => control::scoped::<false>,
        thread_set_name => control::name_thread,
        thr_name_set => control::name_thread_with_length,
        thread_ignore | thr_ignore => control::ignore_thread,
        task_begin => tasks::task_begin,
        task_begin_ex => tasks::task_begin_ex,
        task_begin_fn => tasks::task_begin_fn,
        task_begin_fn_ex => tasks::task_begin_fn_ex,
        task_end | task_end_ex => tasks::task_end,
        task_begin_overlapped => intervals::overlapped_begin,
        task_end_overlapped => intervals::overlapped_end,
        region_begin => intervals::region_begin,
        region_end => intervals::region_end,
        task_begin_overlapped_ex => intervals::overlapped_begin_ex,
        task_end_overlapped_ex => intervals::overlapped_end_ex,
        marker => counters::marker,
        marker_ex => counters::marker_ex,
        frame_begin_v3 => intervals::frame_begin_v3,
        frame_end_v3 => intervals::frame_end_v3,
        frame_submit_v3 => intervals::frame_submit_v3,
        get_timestamp => intervals::get_timestamp,
        frame_create => intervals::frame_create,
        frame_begin => intervals::frame_begin,
        frame_end => intervals::frame_end,
        mark_create => intervals::mark_create,
        event_create => intervals::event_create,
        mark | event_start => intervals::mark,
        mark_off | event_end => intervals::mark_off,
        mark_global => intervals::mark_global,
        mark_global_off => intervals::mark_global_off,
        counter_create => handles::counter_create,
        counter_create_typed => handles::counter_create_typed,
        counter_create_v3 => handles::counter_create_v3,
        counter_inc => counters::step::<1>,
        counter_dec => counters::step::<-1>,
        counter_inc_delta => counters::add::<1>,
        counter_dec_delta => counters::add::<-1>,
        counter_inc_v3 => counters::step_v3::<1>,
        counter_dec_v3 => counters::step_v3::<-1>,
        counter_inc_delta_v3 => counters::add_v3::<1>,
        counter_dec_delta_v3 => counters::add_v3::<-1>,
        counter_set_value | counter_set_value_v3 => counters::set,
        counter_set_value_ex => counters::set_ex,
        sync_create | sync_set_name => sync::sync_create,
        sync_rename => sync::sync_rename,
        notify_sync_name => sync::notify_sync_name,
        sync_destroy => sync::sync_destroy,
        sync_prepare | fsync_prepare | notify_sync_prepare => sync::sync_prepare,
        sync_acquired | fsync_acquired | notify_sync_acquired => sync::sync_waited::<true>,
        sync_cancel | fsync_cancel | notify_sync_cancel => sync::sync_waited::<false>,
        sync_releasing | fsync_releasing | notify_sync_releasing => sync::sync_releasing,
        heap_function_create => tasks::heap_function_create,
        heap_allocate_begin => tasks::heap_allocate_begin,
        heap_reallocate_begin => tasks::heap_reallocate_begin,
        heap_free_begin => tasks::heap_free_begin,
        heap_allocate_end | heap_reallocate_end | heap_free_end => tasks::heap_end,
        stack_caller_create => stitch::caller_create,
        stack_callee_enter => stitch::callee_enter,
        stack_callee_leave => stitch::callee_leave,
        model_site_begin => tasks::model_begin_with_handles::<true>,
        model_site_beginA => tasks::model_begin::<true>,
        model_site_beginAL => tasks::model_begin_with_length::<true>,
        model_site_end | model_site_end_2 => tasks::model_end::<true>,
        model_task_begin => tasks::model_begin_with_handles::<false>,
        model_task_beginA => tasks::model_begin::<false>,
        model_task_beginAL => tasks::model_begin_with_length::<false>,
        model_task_end | model_task_end_2 => tasks::model_end::<false>,
        model_iteration_taskA => tasks::model_iteration,
        model_iteration_taskAL => tasks::model_iteration_with_length,
    )
    .or(counted!(name;
        model_lock_acquire model_lock_acquire_2 model_lock_release model_lock_release_2 model_record_allocation
        model_record_deallocation model_induction_uses model_reduction_uses model_observe_uses model_clear_uses
        model_aggregate_task model_disable_push model_disable_pop suppress_push suppress_pop suppress_mark_range
        suppress_clear_range memory_read memory_write memory_update state_get state_set obj_mode_set thr_mode_set
    ))
}

/// The static part calls this once it has loaded the collector. A process may hold several static
/// parts, and TBB's calls twice, so it keeps no state.
#[unsafe(no_mangle)]
unsafe extern "C" fn __itt_api_init(global: Option<&Global>, asked: c_int) {
    let mut entry = global.map_or(std::ptr::null(), |global| global.entries);
    // SAFETY: the list ends with an entry that has no name, and each before it points to a variable
    // that the static part's lock guards.
    unsafe {
        while let Some(Entry {
            name,
            function,
            null,
            groups,
            ..
        }) = entry.as_ref().filter(|entry| !entry.name.0.is_null())
        {
            let ours = always_bound(&name.get())
                .or(bound_if_selected(&name.get()).filter(|_| groups & asked & *SELECTED != 0));
            **function = ours.unwrap_or(*null);
            entry = entry.add(1);
        }
    }
}
