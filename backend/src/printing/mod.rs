//! Results as text, as tables and as JSON.

mod html;
mod label;
mod table;

use std::io::{self, Write};

use lanekeeper_base::number::canonical_bits;

pub use self::html::html;
pub use self::label::{escaped_json, quoted_label};
pub use self::table::{table, table_text};
use crate::job::Output;

/// Formats a number as C's `%.17g` does.
pub fn number(value: f64) -> String {
    const DIGITS: i32 = 17;
    if !value.is_finite() {
        return if value.is_nan() { "nan".to_owned() } else { value.to_string() };
    }
    let trimmed = |text: &str| {
        if text.contains('.') {
            text.trim_end_matches('0').trim_end_matches('.').to_owned()
        } else {
            text.to_owned()
        }
    };
    let scientific = format!("{value:.16e}");
    let (significand, exponent) = scientific.split_once('e').expect("the format has an exponent");
    match exponent.parse::<i32>().expect("the exponent is a number") {
        exponent @ -4..DIGITS => trimmed(&format!("{value:.*}", (DIGITS - 1 - exponent) as usize)),
        exponent => format!("{}e{exponent:+03}", trimmed(significand)),
    }
}

/// Writes one row a line. Unless the only output is a plain result, each has a heading that starts with `#`.
pub fn text(outputs: &[Output], out: &mut dyn Write) -> io::Result<()> {
    let is_plain = matches!(outputs, [only] if only.name == "result");
    for output in outputs {
        if !is_plain {
            writeln!(out, "# {} ({})", output.name, output.class)?;
        }
        for row in output.elements.chunks(output.elements.width()) {
            for (column, &element) in row.iter().enumerate() {
                let separator = if column + 1 == row.len() { '\n' } else { ' ' };
                write!(out, "{}{separator}", number(element))?;
            }
        }
    }
    Ok(())
}

/// Writes JSON piece by piece, since an output may have millions of elements.
pub fn json(outputs: &[Output], out: &mut dyn Write) -> io::Result<()> {
    let comma = |index: usize| if index == 0 { "" } else { ", " };
    write!(out, "{{\"outputs\": [")?;
    for (index, output) in outputs.iter().enumerate() {
        let name = serde_json::Value::from(&*output.name);
        let width = output.elements.width();
        let length = output.elements.len() / width;
        let width = if width == 1 { String::new() } else { format!(", \"width\": {width}") };
        write!(
            out,
            "{}{{\"name\": {name}, \"class\": \"{}\", \"length\": {length}{width}, \"bits\": [",
            comma(index),
            output.class
        )?;
        for (row, &element) in output.elements.iter().enumerate() {
            write!(out, "{}\"{:#018x}\"", comma(row), canonical_bits(element))?;
        }
        write!(out, "]")?;
        if let Some(labels) = &output.labels {
            write!(out, ", \"labels\": [")?;
            for row in 0..length {
                write!(out, "{}{}", comma(row), escaped_json(&labels.of_group(row).collect()))?;
            }
            write!(out, "]")?;
        }
        write!(out, "}}")?;
    }
    writeln!(out, "]}}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_print_as_c_prints_them() {
        for (value, text) in [
            (0.1, "0.10000000000000001"),
            (-0.0, "-0"),
            (100.0, "100"),
            (1e16, "10000000000000000"),
            (1e17, "1e+17"),
            (0.0001, "0.0001"),
            (0.00001, "1.0000000000000001e-05"),
            (5e-324, "4.9406564584124654e-324"),
            (f64::NEG_INFINITY, "-inf"),
            (-f64::NAN, "nan"),
        ] {
            assert_eq!(super::number(value), text);
        }
    }
}
