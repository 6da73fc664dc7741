//! The sandbox, as an ordinary user, on this kernel and as on older ones.

/// Makes a test of each function for each [`lab::Tier`].
macro_rules! at_every_level {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            at_every_level!(@ $test, full, FULL);
            at_every_level!(@ $test, full_abi_6, FULL_ABI_6);
            at_every_level!(@ $test, full_abi_4, FULL_ABI_4);
            at_every_level!(@ $test, basic, BASIC);
            at_every_level!(@ $test, basic_abi_4, BASIC_ABI_4);
        }
    )+};
    (@ $test:ident, $name:ident, $tier:ident) => {
        #[test]
        fn $name() {
            use crate::sandbox::lab::{Lab, Tier};
            if let Some(lab) = Lab::new(Tier::$tier) {
                super::$test(&lab);
            }
        }
    };
}

mod agents;
mod files;
mod lab;
mod levels;
mod outsiders;
mod repository;
mod settings;
mod work;
