use lanekeeper_analysis::Code;

use crate::diagnostics;

#[test]
fn each_page_shows_its_diagnostic_and_then_a_clean_program() {
    let only_in_python = [Code::UncheckedDemand, Code::UnstableOrder, Code::DataRace, Code::BadContract];
    for &code in Code::ALL.iter().filter(|code| !only_in_python.contains(code)) {
        let examples = code.page().split("```lane").skip(1).map(|rest| rest.split("```").next().unwrap());
        let codes: Vec<Vec<_>> =
            examples.map(|text| diagnostics(text).iter().map(|found| found.code).collect()).collect();
        assert_eq!(codes, [vec![code], vec![]], "{}", code.name());
    }
}
