// stacks ROUNDS: collections, formatting and threads.
use std::collections::{BTreeMap, HashMap};

fn work(rounds: usize) -> usize {
    let mut total = 0;
    for round in 0..rounds {
        let mut groups: HashMap<String, Vec<usize>> = HashMap::new();
        for i in 0..2000 {
            let key = format!("{}-{:.2}", i * 7919 % 101, (i % 7) as f64 / 3.0);
            groups.entry(key).or_default().push(i ^ round);
        }
        let sorted: BTreeMap<_, _> = groups.into_iter().collect();
        total += sorted.values().map(Vec::len).max().unwrap();
    }
    total
}

fn main() {
    let rounds = std::env::args().nth(1).unwrap().parse().unwrap();
    let other = std::thread::spawn(move || work(rounds));
    assert_eq!(work(rounds), other.join().unwrap());
}
