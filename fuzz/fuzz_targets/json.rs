#![no_main]

use lakeql_read::ReadOptions;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&settings, data)) = data.split_first() else { return };
    let mut options = ReadOptions::default();
    options.records = (settings & 1 == 1).then(|| "a".into());
    lakeql_fuzz::check_decoder("input.json", data, &options);
});
