//! Damaged copies of logs and traces, none of which may crash its reader or give an invalid run.
//! `PROPTEST_CASES` sets the number of copies.

use super::chrome_trace;
use super::contents::Contents;
use super::jit::dotnet::{self, CounterRate};
use super::jit::hotspot;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use timevar_profile::Profile;

const TRACE: &str = r#"{"traceEvents":[
{"ph":"B","name":"a","tid":1,"ts":1,"tts":1},
{"ph":"X","name":"b","tid":1,"ts":2,"dur":3,"tts":2,"tdur":2},
{"ph":"b","name":"c","id":7,"ts":2},
{"ph":"e","name":"c","id":7,"ts":9},
{"ph":"E","tid":1,"ts":8,"tts":5},
{"ph":"X","name":"Total b","dur":5,"args":{"count":4}},
{"ph":"B","cat":"v8.turbofan","name":"V8.TFInitializing","tid":2,"ts":10,"tts":1},
{"ph":"B","cat":"v8.turbofan","name":"V8.TFTyper","tid":2,"ts":11,"tts":2},
{"ph":"E","cat":"v8.turbofan","name":"V8.TFTyper","tid":2,"ts":12,"tts":3},
{"ph":"E","cat":"v8.turbofan","name":"V8.TFInitializing","tid":2,"ts":14,"tts":4},
{"ph":"X","name":"V8.MaglevBackground","bind_id":1,"tid":2,"ts":20,"dur":9},
{"ph":"X","name":"V8.Maglev.GraphBuilding","tid":2,"ts":21,"dur":5},
{"ph":"M","name":"thread_name","tid":1,"args":{"name":"main"}}],"beginningOfTime":5}"#;

const RECORDING: &str = r#"{"recording":{"events":[
{"type":"jdk.CompilerStatistics","values":{"startTime":"2026-01-01T00:00:00Z","compileCount":5,"totalTimeSpent":"PT1S"}},
{"type":"jdk.CompilerPhase","values":{"startTime":"2026-01-01T00:00:01Z","duration":"PT1S","compileId":7,"phase":"a"}},
{"type":"jdk.Compilation","values":{"startTime":"2026-01-01T00:00:01Z","duration":"PT2S","compileId":7,"succeded":true,"codeSize":9}},
{"type":"jdk.CompilerStatistics","values":{"startTime":"2026-01-01T00:00:09Z","compileCount":8,"totalTimeSpent":"PT5S"}},
{"type":"jdk.CompilationFailure","values":{"compileId":8,"failureMessage":"a"}},
{"type":"jdk.Compilation","values":{"duration":"PT1S","compileId":8,"compileLevel":4,"method":{"name":"f"}}},
{"type":"jdk.Deoptimization","values":{"startTime":"2026-01-01T00:00:04Z","compileId":8,"method":{"name":"f"},"lineNumber":1}},
{"type":"jdk.DataLoss","values":{}}]}}"#;

/// Most edits keep the syntax, so that they reach the arithmetic behind it.
fn damaged(sample: &'static str) -> impl Strategy<Value = String> {
    let number = regex::Regex::new("[0-9]+").unwrap();
    let texts = [
        "0",
        "1",
        "-1",
        "2000",
        "2100",
        "999999",
        "2305843009213693",
        "18446744073709551615",
        "1e308",
        "",
        "\"",
        ",",
        "\n",
        "é",
    ];
    let edits = prop::collection::vec(
        (
            0..12u8,
            any::<Index>(),
            any::<Index>(),
            select(texts.to_vec()),
        ),
        1..5,
    );
    edits.prop_map(move |edits| {
        let mut text = sample.to_string();
        for (kind, here, there, new) in edits {
            let numbers = Vec::from_iter(number.find_iter(&text).map(|it| it.range()));
            let mut lines = Vec::from_iter(text.split('\n'));
            let [line, other] = [here, there].map(|index| index.index(lines.len()));
            match kind {
                0 => text = text.chars().take(here.index(text.len() + 1)).collect(),
                1..5 => {
                    match kind {
                        1 => _ = lines.remove(line),
                        2 => lines.swap(line, other),
                        _ => lines.insert(line, lines[other]),
                    }
                    text = lines.join("\n");
                }
                _ if numbers.is_empty() => {}
                _ => text.replace_range(here.get(&numbers).clone(), new),
            }
        }
        text
    })
}

fn check(contents: anyhow::Result<Contents>) {
    for run in contents.map(|contents| contents.runs).unwrap_or_default() {
        let stored = Profile::from_json(&run.profile().to_json()).unwrap();
        assert_eq!(stored, run.profile());
        assert!(stored.to_string().starts_with("timevar: "));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn traces(text in damaged(TRACE)) {
        check(chrome_trace::read(text.as_bytes(), "trace".as_ref(), Default::default()));
    }

    #[test]
    fn recordings(text in damaged(RECORDING)) {
        check(hotspot::read_json(text.as_bytes(), false, None));
    }

    #[test]
    fn dotnet_methods(text in damaged(include_str!("../../tests/jits/dotnet.csv"))) {
        check(dotnet::read_methods(text.as_bytes(), CounterRate::OfThisMachine));
    }

    #[test]
    fn dotnet_summaries(text in damaged(include_str!("../../tests/jits/dotnet.txt"))) {
        check(dotnet::read_summaries(text.as_bytes()));
    }
}
