// The protocol of cases.h, in Rust.
use std::{collections::HashMap, env, panic, ptr, thread};

fn touch(slip: usize) -> u8 {
    let block = vec![7u8; 13];
    unsafe { ptr::read_volatile(block.as_ptr().add(12 + slip)) }
}

fn main() {
    let slip = env::args().count() / 3;
    match env::args().nth(1).as_deref() {
        None => println!("collections\npanics"),
        Some("collections") => {
            let words: HashMap<String, usize> = (0..999).map(|i| (format!("word {}", i % 77), i)).collect();
            println!("{} {}", words.len(), thread::spawn(move || touch(slip)).join().unwrap());
        }
        Some(_) => {
            panic::set_hook(Box::new(|_| {}));
            println!("{} {}", panic::catch_unwind(|| panic!("expected")).is_err(), touch(slip));
        }
    }
}
