// A service in which `checksum` is the function to fix, and `audit` blocks a worker thread.
use std::collections::HashMap;
use std::hint::black_box;
use std::time::Duration;
use tokio::sync::mpsc;

fn checksum(body: &[u8]) -> u64 {
    (0..60).fold(0, |sum: u64, round| {
        body.iter().fold(sum, |sum, &byte| {
            (sum.rotate_left(5) ^ byte as u64).wrapping_mul(31 + round)
        })
    })
}

fn parse_headers(id: u64) -> HashMap<String, String> {
    (0..100)
        .map(|n| (format!("header-{n}"), format!("{}", id * n)))
        .collect()
}

#[inline(never)]
fn audit(id: u64) {
    if id % 50 == 0 {
        std::thread::sleep(Duration::from_millis(5));
    }
    black_box(id);
}

async fn handle_request(id: u64) -> u64 {
    let headers = parse_headers(id);
    tokio::task::yield_now().await;
    audit(id);
    checksum(black_box(&[id as u8; 2048])) ^ headers.len() as u64
}

async fn serve() {
    let (sender, mut receiver) = mpsc::channel(16);
    for client in 0..4 {
        let sender = sender.clone();
        tokio::spawn(async move {
            for id in 0..1000 {
                sender
                    .send(handle_request(id + client).await)
                    .await
                    .unwrap();
            }
        });
    }
    drop(sender);
    while let Some(answer) = receiver.recv().await {
        black_box(answer);
    }
    tokio::time::sleep(Duration::from_millis(300)).await;
}

fn main() {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder
        .worker_threads(4)
        .enable_time()
        .build()
        .unwrap()
        .block_on(serve());
}
