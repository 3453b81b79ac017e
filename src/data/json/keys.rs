//! Reads the keys of objects. Most objects repeat the keys of the object before, so each key is first guessed from
//! the key before it. A right guess needs no search for the key's end, and no lookup.

use std::sync::Arc;

use hashbrown::HashMap;
use wide::u8x16;

use super::scanner::{Scanned, Scanner};
use crate::data::search::window;

/// The keys that the objects at one place in the records have had so far. Each key has a number.
pub struct Keys {
    pub names: Vec<Arc<str>>,
    numbers: HashMap<Arc<str>, usize>,
    /// The guess for the first key of an object, and then the guess for the key after each key.
    guesses: Vec<KeyGuess>,
    /// No more keys than this get a number.
    limit: usize,
}

/// Stands for each key that came after the limit.
const UNKNOWN_KEY: usize = usize::MAX - 1;

#[derive(Clone)]
struct KeyGuess {
    /// The bytes from the end of the value before to the start of this key's value: `, "key": `.
    bytes: Vec<u8>,
    /// The first sixteen of those bytes.
    head: u8x16,
    /// One bit for each byte of `head` that is in use.
    mask: u32,
    key: usize,
}

impl Keys {
    pub fn new(limit: usize) -> Self {
        Self { names: Vec::new(), numbers: HashMap::new(), guesses: vec![KeyGuess::NONE], limit }
    }

    /// The number of a key. A new key gets the next number.
    pub fn number_of(&mut self, name: &str) -> usize {
        if let Some(&number) = self.numbers.get(name) {
            return number;
        }
        if self.names.len() >= self.limit {
            return UNKNOWN_KEY;
        }
        let name: Arc<str> = name.into();
        self.numbers.insert(name.clone(), self.names.len());
        self.names.push(name);
        self.guesses.push(KeyGuess::NONE);
        self.names.len() - 1
    }

    /// Forgets all keys but the first `kept`.
    pub fn truncate(&mut self, kept: usize) {
        if kept < self.names.len() {
            for name in self.names.drain(kept..) {
                self.numbers.remove(&name);
            }
            self.guesses = vec![KeyGuess::NONE; kept + 1];
        }
    }

    /// Reads the object that starts here. `read_value` is called with the number of each key, to read its value.
    #[inline(always)]
    pub fn read_object(
        &mut self,
        scanner: &mut Scanner,
        mut read_value: impl FnMut(&mut Scanner, usize) -> Scanned<()>,
    ) -> Scanned<()> {
        let mut guess_index = 0;
        loop {
            let key = match self.guesses.get(guess_index) {
                Some(guess) if guess.is_next(scanner) => {
                    scanner.position += guess.bytes.len();
                    guess.key
                }
                _ => {
                    let start = scanner.position;
                    let has_key =
                        if guess_index == 0 { scanner.enter(b'}') } else { scanner.has_more(b'}')? };
                    if !has_key {
                        return Ok(());
                    }
                    scanner.with_copy(|scanner| self.read_unexpected_key(scanner, start, guess_index))?
                }
            };
            read_value(scanner, key)?;
            guess_index = key + 1;
        }
    }

    /// Reads a key that was not guessed, and makes it the guess for the next object.
    #[inline(never)]
    fn read_unexpected_key(
        &mut self,
        scanner: &mut Scanner,
        start: usize,
        guess_index: usize,
    ) -> Scanned<usize> {
        let key = self.number_of(&scanner.read_key(Scanner::read_string)?);
        scanner.skip_space();
        if key != UNKNOWN_KEY
            && let Some(guess) = self.guesses.get_mut(guess_index)
        {
            guess.set(&scanner.text.as_bytes()[start..scanner.position], key);
        }
        Ok(key)
    }
}

impl KeyGuess {
    /// No text matches this guess.
    const NONE: Self = Self { bytes: Vec::new(), head: u8x16::ZERO, mask: u32::MAX, key: UNKNOWN_KEY };

    fn set(&mut self, bytes: &[u8], key: usize) {
        self.head = u8x16::from_array(window(bytes, 0));
        self.mask = (1 << bytes.len().min(16)) - 1;
        self.key = key;
        self.bytes.clear();
        self.bytes.extend_from_slice(bytes);
    }

    #[inline(always)]
    fn is_next(&self, scanner: &Scanner) -> bool {
        let text = scanner.text.as_bytes();
        let Some(head) = scanner.ahead() else { return false };
        if !u8x16::from_array(*head).simd_eq(self.head).to_bitmask() & self.mask != 0 {
            return false;
        }
        let found = || text.get(scanner.position..scanner.position + self.bytes.len());
        match self.bytes.len() {
            ..=16 => true,
            17..=32 => found().is_some_and(|found| found.last_chunk::<16>() == self.bytes.last_chunk()),
            _ => found() == Some(&self.bytes),
        }
    }
}
