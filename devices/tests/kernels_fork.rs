//! Alone in its program, since a child of `fork` could inherit a lock that another test holds.
#![cfg(target_os = "linux")]

use std::sync::Barrier;

use sporeling_devices::Pool;

#[test]
fn a_forked_child_gets_workers_of_its_own() {
    let (pool, barrier) = (Pool::new(2), Barrier::new(2));
    let meet = || pool.run(2, &|_| _ = barrier.wait());
    meet();
    let mut status = -1;
    // SAFETY: the child uses only the pool, and exits without returning to the test harness.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(20);
            // The first job may run on the caller alone, which is how the pool learns of the fork.
            pool.run(2, &|_| {});
            meet();
            libc::_exit(0);
        }
        libc::waitpid(child, &mut status, 0);
    }
    assert_eq!(status, 0);
    meet();
}
