//! Any journal can be read, and a record that is accepted can be stored again, listed and recovered.
//!
//! The journal in `tests/fixtures` makes a good first corpus.

#![no_main]

use std::time::Duration;

use shx::job::life::Event;
use shx::job::JobInfo;
use shx::store::journal;
use shx::units::Timestamp;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(contents) = journal::parse(bytes) else { return };
    for (id, mut record) in contents.records {
        assert_eq!(journal::parse(&journal::line(&record)).unwrap().records[&id], record);
        for event in [Event::KeeperLost, Event::Swept, Event::Restart { grace: Duration::ZERO }] {
            serde_json::to_vec(&JobInfo::new(&record, Default::default())).unwrap();
            record.life.step(event, &record.spec, Timestamp(1 << 40));
        }
    }
});
