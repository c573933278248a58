//! Generics and closures, linked with Rust's standard library.
use std::collections::BTreeMap;

mod shop {
    #[inline(never)]
    pub fn settle(words: &mut [String]) -> usize {
        words.sort_by(|a, b| b.cmp(a));
        words.iter().map(|word| word.len()).sum()
    }
}

fn main() {
    let mut words: Vec<String> = std::env::args().collect();
    let places: BTreeMap<String, usize> = words.iter().cloned().zip(0..).collect();
    println!("{} {:?}", shop::settle(&mut words), places);
}
