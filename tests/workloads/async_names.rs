// Two async functions that are inlined into one poller.
use std::{future::Future, hint::black_box, pin::pin, ptr, task::*};

async fn handle_a(n: u64) -> u64 {
    (0..n).fold(1, |a: u64, b| black_box(a.wrapping_mul(31) ^ b))
}

async fn handle_b(n: u64) -> u64 {
    (0..n).fold(2, |a: u64, b| black_box(a.wrapping_add(b)))
}

static IDLE: RawWakerVTable =
    RawWakerVTable::new(|data| RawWaker::new(data, &IDLE), |_| (), |_| (), |_| ());

#[inline(never)]
fn serve(n: u64) {
    let waker = unsafe { Waker::from_raw(RawWaker::new(ptr::null(), &IDLE)) };
    let mut context = Context::from_waker(&waker);
    let _ = black_box(pin!(handle_a(n)).poll(&mut context));
    let _ = black_box(pin!(handle_b(n)).poll(&mut context));
}

fn main() {
    serve(black_box(1000));
}
