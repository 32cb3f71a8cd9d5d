//! Turns the last `add` benchmark into the tables of `docs/benchmarks.md` and into `docs/add.svg`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use plotters::prelude::*;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const BEGIN: &str = "<!-- tables: written by examples/bench_report.rs -->";
const END: &str = "<!-- end of tables -->";
const HOW_TO_RUN: &str = "run the `add` benchmark first, with the `metrics` feature";

/// Each id of the `add` group, whether another thread gets whole snapshots, and what it guarantees.
const CONTESTANTS: [(&str, bool, &str); 17] = [
    ("plain", false, "one thread only"),
    (
        "prometheus-local-counter",
        false,
        "one thread only; no count",
    ),
    ("floor", false, "one writer; torn reads"),
    ("single-writer", true, "one writer; whole snapshots"),
    ("hand-written", true, "the same, with no generics"),
    ("sharded", true, "any writers; whole per writer"),
    ("sharded-by-thread", true, "the same, with no handle"),
    (
        "portable-atomic-u128",
        true,
        "one writer; whole, to 16 bytes",
    ),
    ("prometheus-counter", false, "any writers; no count"),
    ("metrics", false, "any writers; no count"),
    ("atomic", false, "any writers; torn reads"),
    ("volatile", false, "one writer; torn reads"),
    ("crossbeam-atomic-cell", true, "one writer; whole snapshots"),
    ("mutex", true, "any writers; whole snapshots"),
    ("parking_lot", true, "any writers; whole snapshots"),
    ("seqlock", true, "any writers; whole snapshots"),
    (
        "prometheus-histogram",
        true,
        "any writers; whole, with buckets",
    ),
];

const HISTOGRAMS: [(&str, &str); 6] = [
    ("single-writer", "one writer; whole snapshots"),
    ("sharded", "any writers; whole per writer"),
    ("sharded-by-thread", "the same, with no handle"),
    ("fetch-add", "any writers; no sum, torn reads"),
    ("prometheus-local", "one thread only"),
    ("prometheus", "any writers; whole snapshots"),
];

/// The most that the first time may be, as a multiple of the second.
const TARGETS: [(&str, &str, f64); 9] = [
    ("add/single-writer", "add/floor", 1.5),
    ("add/single-writer", "add/hand-written", 1.05),
    ("add/single-writer", "add/portable-atomic-u128", 1.0),
    ("heartbeat-reader/single-writer", "add/single-writer", 1.1),
    ("double/single-writer", "double/plain", 2.0),
    ("add/sharded", "add/floor", 3.5),
    ("two-writers/sharded", "two-writers/metrics", 1.0 / 3.0),
    ("histogram/single-writer", "histogram/fetch-add", 1.0),
    ("histogram/single-writer", "histogram/prometheus", 0.2),
];

struct Run(PathBuf);

impl Run {
    fn nanos(&self, group: &str, id: &str) -> Result<f64> {
        let path = self.0.join(group).join(id).join("new/estimates.json");
        let missing = |error| format!("{}: {error}; {HOW_TO_RUN}", path.display());
        let estimates: serde_json::Value =
            serde_json::from_slice(&fs::read(&path).map_err(missing)?)?;
        Ok(estimates["median"]["point_estimate"]
            .as_f64()
            .ok_or("an estimate has no median")?)
    }

    /// A column per group, and a row per id that any of them has, with its guarantee if given.
    fn table<'a>(
        &self,
        groups: &[&str],
        rows: impl IntoIterator<Item = (&'a str, Option<&'a str>)>,
    ) -> Result<String> {
        let mut table = markdown_table();
        for (id, guarantee) in rows {
            let header = ["ns"].iter().chain(groups);
            table.set_header(header.chain(guarantee.map(|_| &"guarantees")));
            let cell = |group: &&str| self.nanos(group, id).map_or(String::new(), rounded);
            let cells: Vec<_> = groups.iter().map(cell).collect();
            if cells.iter().any(|cell| !cell.is_empty()) {
                let row = [format!("`{id}`")].into_iter().chain(cells);
                table.add_row(row.chain(guarantee.map(str::to_owned)));
            }
        }
        if table.is_empty() {
            return Err(format!("no results for {groups:?}; {HOW_TO_RUN}").into());
        }
        Ok(table.to_string())
    }

    fn targets(&self) -> Result<String> {
        let mut table = markdown_table();
        table.set_header(["ratio of times", "measured", "at most", "met"]);
        for (over, under, most) in TARGETS {
            let ratio = self.nanos(over, "")? / self.nanos(under, "")?;
            table.add_row([
                format!("`{over}` to `{under}`").as_str(),
                &format!("{ratio:.2}"),
                &format!("{most:.2}"),
                if ratio <= most { "yes" } else { "**no**" },
            ]);
        }
        Ok(table.to_string())
    }

    fn chart(&self, path: &Path) -> Result<()> {
        let mut bars = Vec::new();
        for (id, is_whole, guarantee) in CONTESTANTS
            .into_iter()
            .filter(|(id, ..)| *id != "hand-written")
        {
            bars.push((self.nanos("add", id)?, id, is_whole, guarantee));
        }
        bars.sort_by(|a, b| b.0.total_cmp(&a.0));

        let area = SVGBackend::new(path, (860, 490)).into_drawing_area();
        area.fill(&WHITE)?;
        let font = |size| ("sans-serif", size).into_font();
        let mut chart = ChartBuilder::on(&area)
            .caption(
                "One add, in ns. Blue: another thread reads a whole sum and count.",
                font(20),
            )
            .margin(12)
            .x_label_area_size(24)
            .y_label_area_size(170)
            .build_cartesian_2d(0.0..bars[0].0 * 1.6, (0..bars.len() - 1).into_segmented())?;
        let name = |row: &SegmentValue<usize>| match row {
            SegmentValue::CenterOf(row) => bars[*row].1.to_owned(),
            _ => String::new(),
        };
        chart
            .configure_mesh()
            .disable_mesh()
            .label_style(font(16))
            .y_labels(bars.len())
            .y_label_formatter(&name)
            .draw()?;
        for (row, &(nanos, _, is_whole, guarantee)) in bars.iter().enumerate() {
            let colour = if is_whole {
                RGBColor(9, 105, 218)
            } else {
                RGBColor(175, 184, 193)
            };
            let corners = [
                (0.0, SegmentValue::Exact(row)),
                (nanos, SegmentValue::Exact(row + 1)),
            ];
            let mut bar = Rectangle::new(corners, colour.filled());
            bar.set_margin(4, 4, 0, 0);
            let label = Text::new(
                format!("{}: {guarantee}", rounded(nanos)),
                (6, -6),
                font(16),
            );
            chart.draw_series([bar])?;
            chart.draw_series([EmptyElement::at((nanos, SegmentValue::CenterOf(row))) + label])?;
        }
        Ok(area.present()?)
    }
}

fn markdown_table() -> comfy_table::Table {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::ASCII_MARKDOWN);
    table
}

fn rounded(nanos: f64) -> String {
    format!("{nanos:.*}", if nanos < 10.0 { 2 } else { 0 })
}

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let target = env::var_os("CARGO_TARGET_DIR").map_or(root.join("target"), PathBuf::from);
    let run = Run(target.join("criterion"));
    let bare = |id| (id, None);
    let tables = [
        run.table(
            &["add", "double", "merge"],
            CONTESTANTS.map(|(id, _, guarantee)| (id, Some(guarantee))),
        )?,
        run.table(
            &[
                "heartbeat-reader",
                "spinning-reader",
                "two-writers",
                "snapshot",
                "snapshot-p99",
            ],
            CONTESTANTS.map(|(id, ..)| bare(id)),
        )?,
        run.table(&["sharded-snapshot"], ["1", "8", "64"].map(bare))?,
        run.table(
            &["histogram", "histogram-1024"],
            HISTOGRAMS.map(|(id, guarantee)| (id, Some(guarantee))),
        )?,
        run.table(
            &["histogram-snapshot"],
            ["16-idle", "16-busy", "1024-idle", "1024-busy"].map(bare),
        )?,
        run.table(
            &[
                "recorder-counter",
                "recorder-two-writers",
                "recorder-look-up",
                "recorder-histogram",
            ],
            ["accumulus", "metrics-util"].map(bare),
        )?,
        run.targets()?,
    ]
    .join("\n\n");
    run.chart(&root.join("docs/add.svg"))?;

    let path = root.join("docs/benchmarks.md");
    let page = fs::read_to_string(&path)?;
    let (before, rest) = page
        .split_once(BEGIN)
        .ok_or("the page has lost its first marker")?;
    let (_, after) = rest
        .split_once(END)
        .ok_or("the page has lost its last marker")?;
    fs::write(path, format!("{before}{BEGIN}\n\n{tables}\n\n{END}{after}"))?;
    println!("{tables}");
    Ok(())
}
