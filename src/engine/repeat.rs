//! `repeat`: runs a round's jobs again and again, each time on the rows of the time before.

use std::hash::{DefaultHasher, Hasher};

use super::Run;
use super::blocks::Blocks;
use crate::data::codec::write_key;
use crate::data::{Batch, Value};
use crate::error::{Error, Result};
use crate::jobs::{Flow, Job};
use crate::plan::Repeat;

impl<'a> Run<'a> {
    pub(crate) fn repeat(
        &'a self,
        job: &'a Job,
        repeat: &Repeat,
        round: &'a [Flow],
        until: &'a [Flow],
    ) -> Result<Blocks> {
        let mut rows = self.keep_flows(&job.inputs, job.number)?;
        let mut print = repeat.until_stable.then(|| fingerprint(&rows)).transpose()?;
        let outer_slots = self.slots();
        for number in 1..=repeat.rounds {
            self.check_cancelled()?;
            // A scalar that was computed in a round may depend on that round's rows.
            *crate::data::lock(&self.slots) = outer_slots.clone();
            self.set_slot(repeat.round.number, Ok(Value::integer(number as i64)));
            let is_done;
            (rows, is_done) = self.holding(repeat.previous, rows, || {
                let next = self.keep_flows(round, job.number)?;
                let is_done = match &mut print {
                    Some(print) => std::mem::replace(print, fingerprint(&next)?) == *print,
                    None if until.is_empty() => false,
                    None => {
                        self.holding(repeat.next, next.clone(), || self.single_value(until, job.number))?
                            == Value::Bool(true)
                    }
                };
                Ok::<_, Error>((next, is_done))
            })?;
            if is_done {
                return Ok(rows);
            }
        }
        if until.is_empty() && !repeat.until_stable {
            return Ok(rows);
        }
        Err(Error::new(format!("`until` still does not hold after {} rounds", repeat.rounds))
            .with_help("allow more rounds; floats may never be stable, so round them or test the change, as in `until (…) < 1e-9`"))
    }
}

fn fingerprint(blocks: &Blocks) -> Result<u128> {
    blocks.iter().try_fold(0u128, |total, block| {
        Ok(total.wrapping_add(match block.address() {
            Some(address) => address.fingerprint,
            None => fingerprint_of(&block.read()?),
        }))
    })
}

/// The sum of 128-bit hashes of the rows, which is the same for the same rows in any order.
pub(crate) fn fingerprint_of(batch: &Batch) -> u128 {
    let (mut total, mut key) = (0u128, Vec::new());
    for row in 0..batch.rows {
        key.clear();
        batch.columns.iter().for_each(|column| write_key(&mut key, column, row));
        let mut hasher = DefaultHasher::new();
        hasher.write(&key);
        let low = hasher.finish();
        hasher.write_u8(0);
        total = total.wrapping_add(u128::from(hasher.finish()) << 64 | u128::from(low));
    }
    total
}
