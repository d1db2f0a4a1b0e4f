#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| lakeql_fuzz::check_decoder("input.json", data));
