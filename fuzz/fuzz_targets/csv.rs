#![no_main]

use lakeql_read::{DecimalMark, ReadOptions};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&settings, data)) = data.split_first() else { return };
    let is_set = |bit: u8| settings >> bit & 1 == 1;
    let mut options = ReadOptions::default();
    options.backslash_escapes = is_set(0).then_some(is_set(1));
    options.header = is_set(2).then_some(is_set(3));
    options.comment = is_set(4).then(|| "#".into());
    options.decimal_mark = is_set(5).then_some(DecimalMark::Comma);
    lakeql_fuzz::check_decoder("input.csv", data, &options);
});
