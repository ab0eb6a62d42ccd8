//! The C functions that start recording, and that switch it on and off.
//!
//! The two that name or ignore a thread act on the calling one. The rest act on the whole process.

use crate::{Text, UNNAMED, caught};
use timevar::{Builder, Group};

#[unsafe(no_mangle)]
extern "C" fn tv_init() {
    timevar_stacks::link();
    caught(timevar::init);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tv_init_with(settings: *const Text) {
    // SAFETY: the list ends with a null pointer, and nothing after that is read.
    let settings =
        (0..).map_while(|at| unsafe { settings.as_ref().and_then(|_| (*settings.add(at)).get()) });
    let set = |builder: Builder, setting: std::borrow::Cow<str>| {
        let (name, value) = setting.split_once('=').unwrap_or((&setting, "1"));
        builder.variable(name, value)
    };
    timevar_stacks::link();
    caught(|| settings.fold(Builder::new(), set).init());
}

#[unsafe(no_mangle)]
extern "C" fn tv_flush() {
    caught(timevar::flush);
}

#[unsafe(no_mangle)]
extern "C" fn tv_pause() {
    timevar::pause();
}

#[unsafe(no_mangle)]
extern "C" fn tv_resume() {
    timevar::resume();
}

#[unsafe(no_mangle)]
extern "C" fn tv_select_groups(list: Text) {
    Group::select(&list.or("all"));
}

#[unsafe(no_mangle)]
extern "C" fn tv_enable_group(group: Text, enabled: std::ffi::c_int) {
    Group::new(&group.or("default")).set_enabled(enabled != 0);
}

#[unsafe(no_mangle)]
extern "C" fn tv_name_thread(name: Text) {
    timevar::set_thread_name(&name.or(UNNAMED));
}

#[unsafe(no_mangle)]
extern "C" fn tv_ignore_thread() {
    timevar::ignore_thread();
}

#[unsafe(no_mangle)]
extern "C" fn tv_is_recording(phase: timevar::Phase) -> std::ffi::c_int {
    phase.group().is_recording().into()
}
