//! Statics start afresh in each execution, and the stand-ins have std's traits.

use std::sync::atomic::Ordering::SeqCst;

use accumulus::check::Program;
use accumulus::model::sync::atomic::{AtomicBool, AtomicU64};
use accumulus::model::sync::{Arc, Condvar, Mutex, OnceLock, RwLock};
use loom_tests::race;

#[test]
fn the_data_in_a_static_lock_is_fresh_on_any_number_of_workers() {
    static NAMES: Mutex<Vec<u8>> = Mutex::new(Vec::new());
    static LONGEST: RwLock<usize> = RwLock::new(0);
    static FIRST: OnceLock<u8> = OnceLock::new();
    let register = |name| {
        move |(): &()| {
            (0..4).for_each(|_| NAMES.lock().unwrap().push(name));
            FIRST.get_or_init(|| name);
            *LONGEST.write().unwrap() += 4;
        }
    };
    for workers in [1, 4] {
        let program = Program::new(move || {
            race(register(1), register(2));
            (
                NAMES.lock().unwrap().len(),
                *LONGEST.read().unwrap(),
                FIRST.get().copied(),
            )
        });
        let found = program.workers(workers).outcomes().unwrap();
        assert_eq!(found.set, [(8, 8, Some(1)), (8, 8, Some(2))].into());
        assert!(found.executions > 256, "too few for a second worker");
    }
    assert!(NAMES.lock().unwrap().is_empty() && FIRST.get().is_none());
}

#[test]
fn serde_sees_the_values() {
    type All = (AtomicU64, AtomicBool, Mutex<String>, RwLock<Vec<u8>>);
    let text = r#"[5,true,"rows",[1]]"#;
    let all: All = serde_json::from_str(text).unwrap();
    assert_eq!(serde_json::to_string(&all).unwrap(), text);

    let json = |total: &AtomicU64| serde_json::to_string(total).unwrap();
    let program = Program::new(move || race(|total: &AtomicU64| total.store(5, SeqCst), json).1);
    assert_eq!(Vec::from_iter(program.outcomes().unwrap().set), ["0", "5"]);
}

#[test]
fn the_stand_ins_print_as_stds_do() {
    macro_rules! printed {
        ($($sync:ident)::+) => {{
            use $($sync)::+::{Arc, Barrier, Condvar, Mutex, Once, OnceLock, RwLock, atomic::AtomicU64, mpsc};
            let all = (AtomicU64::from(1), Arc::<u8>::from(2), Mutex::from(3), RwLock::from(4));
            let opaque = (Condvar::new(), Once::new(), Barrier::new(1), mpsc::channel::<u8>());
            format!("{all:?} {:?} {opaque:?}", OnceLock::from(5))
        }};
    }
    assert_eq!(printed!(accumulus::model::sync), printed!(std::sync));
}

const _: fn() = || {
    fn is_shareable<T: Send + Sync + Default + std::panic::RefUnwindSafe>() {}
    is_shareable::<(
        Arc<u8>,
        Mutex<u8>,
        RwLock<u8>,
        Condvar,
        OnceLock<u8>,
        AtomicU64,
    )>();
};
