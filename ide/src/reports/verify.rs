//! What `lane verify` and the editor's Verify command report.

use std::io::{self, Write};

use lanekeeper_backend::golden::GoldenOutcome;
use lanekeeper_backend::verify::{Conclusion, Verification};

use super::verify_command::RunCommand;
use super::{verify_human, verify_json};

pub struct VerifyReport<'a> {
    pub verification: &'a Verification,
    /// What became of the golden file, if one was named.
    pub golden: Option<&'a GoldenOutcome>,
    pub command: RunCommand,
}

impl VerifyReport<'_> {
    /// The conclusion of the runs, unless the golden file has other bits.
    pub fn conclusion(&self) -> Conclusion {
        if self.golden.is_some_and(GoldenOutcome::differs) {
            Conclusion::Differs
        } else {
            self.verification.conclusion()
        }
    }

    pub fn write_human(&self, out: &mut dyn Write) -> io::Result<()> {
        verify_human::write(self, out)
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        verify_json::write(self, out)
    }

    pub(super) fn conclusion_name(&self) -> &'static str {
        match self.conclusion() {
            Conclusion::Verified => "verified",
            Conclusion::Failed => "failed",
            Conclusion::Differs => "differs",
        }
    }
}
