//! Whole processes, started as a client or git starts them, timed in turns beside their floors and peers.
//!
//! `cargo bench -- hooks git` runs the sections that are named. `discipline` and `jj` are timed if they are on `PATH`.
//! `docs/performance.md` has the method and the figures.

mod clock;
mod git;
mod growth;
mod hooks;
mod snapshots;
mod worlds;

fn main() {
    let named: Vec<String> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let sections: [(&str, fn()); 11] = [
        ("hooks", hooks::small),
        ("clients", hooks::clients),
        ("large", hooks::large),
        ("crowd", hooks::crowd),
        ("reader", hooks::reader),
        ("inputs", growth::inputs),
        ("limits", growth::limits),
        ("work", growth::work),
        ("git", git::commands),
        ("snapshots", snapshots::blocking),
        ("store", snapshots::store_and_restore),
    ];
    println!("| Work | ms | Beside | ms | Ratio | Target |\n|---|--:|---|--:|--:|--:|");
    for (_, section) in
        sections.iter().filter(|(name, _)| named.is_empty() || named.iter().any(|wanted| wanted == name))
    {
        section();
    }
}
