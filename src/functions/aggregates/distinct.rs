//! The aggregates `unique`, `count_distinct` and `tally`. All groups share one hash table, whose keys are the
//! *pairs* of a group and a value.

use hashbrown::HashMap;

use super::collect::Collect;
use super::state::{grow_to, integers_of, save_parts, saved_parts};
use crate::data::keys::{KeyTable, Lookup};
use crate::data::sort::{Key, sort};
use crate::data::{Batch, Column, Faults, Lists, Slice, TextKind, Type, Value, pick, rows_where};
use crate::functions::conversions::to_auto;
use crate::functions::{Accumulator, Spillable, StateParts};

/// What the aggregate gives as its result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Gives {
    Values,
    Count,
    /// The two items of a pair must have one type, so unless the values are numbers, both become `auto`s.
    Tally {
        as_autos: bool,
    },
}

/// Equal values from JSON may be written differently, as `1` and `"1"` are. The lowest form is kept, so that the
/// result does not depend on the order of merges.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Forms {
    /// The type of the values has only one form, or the result does not show them.
    DoNotMatter,
    /// All values so far were texts of this kind, if there were any.
    AllAlike(Option<TextKind>),
    MayDiffer,
}

pub(super) struct Distinct {
    gives: Gives,
    forms: Forms,
    pairs: KeyTable,
    /// The value of each pair, as its first row had it.
    values: Collect,
    /// The pairs for which a later row had a lower form.
    lower_forms: HashMap<u32, Value>,
    /// For `tally`, the number of rows of each pair.
    pub row_counts: Vec<i64>,
    /// For each group, the number of its pairs.
    sizes: Vec<i64>,
    /// While spilled values come back, the last group and value so far.
    last_sorted: Option<(u32, Column)>,
}

impl Distinct {
    pub fn start(types: &[Type], gives: Gives) -> Box<dyn Accumulator> {
        Box::new(Self::for_types(types, gives))
    }

    pub fn for_types(types: &[Type], gives: Gives) -> Self {
        let forms_matter = gives != Gives::Count && types.first().is_some_and(Type::may_have_several_forms);
        Self::new(gives, if forms_matter { Forms::AllAlike(None) } else { Forms::DoNotMatter })
    }

    fn new(gives: Gives, forms: Forms) -> Self {
        Self {
            gives,
            forms,
            pairs: KeyTable::default(),
            values: Collect::default(),
            lower_forms: HashMap::new(),
            row_counts: Vec::new(),
            sizes: Vec::new(),
            last_sorted: None,
        }
    }

    pub fn group_count(&self) -> usize {
        self.sizes.len()
    }

    /// Whether a count of this group has stopped at the largest integer.
    pub fn has_full_count(&self, group: u32) -> bool {
        self.values.items_of(group).iter().any(|&pair| self.row_counts[pair as usize] == i64::MAX)
    }

    fn is_tally(&self) -> bool {
        matches!(self.gives, Gives::Tally { .. })
    }

    /// Adds values that are not null. For `tally`, each stands for as many rows as `row_counts` says. Returns the
    /// pair of each value.
    pub fn insert(
        &mut self,
        groups: &[u32],
        values: &Column,
        row_counts: impl Iterator<Item = i64>,
    ) -> Vec<u32> {
        let key = [Column::integers(groups.iter().map(|&group| group.into()).collect()), values.clone()];
        let Lookup { group_of_row: pair_of_row, rows_with_new_keys } =
            self.pairs.find_or_add(&key, groups.len());
        let owners = pick(groups, &rows_with_new_keys);
        for &group in &owners {
            self.sizes[group as usize] += 1;
        }
        self.values.append(&owners, values, rows_with_new_keys.iter().map(|&row| row as usize));
        if self.is_tally() {
            grow_to(&mut self.row_counts, self.pairs.group_count(), 0);
            for (&pair, count) in pair_of_row.iter().zip(row_counts) {
                self.row_counts[pair as usize] = self.row_counts[pair as usize].saturating_add(count);
            }
        }
        self.keep_lowest_forms(&pair_of_row, values);
        pair_of_row
    }

    /// The group of each pair.
    pub fn owners(&self) -> &[u32] {
        &self.values.owners
    }

    pub fn pairs_of(&self, group: u32) -> Vec<u32> {
        self.values.items_of(group)
    }

    /// Whether adding these values cannot change the form of a value that is known.
    pub fn keeps_one_form(&self, values: &Column) -> bool {
        match (self.forms, values) {
            (Forms::AllAlike(kind), Column::Text(texts)) => kind.is_none_or(|kind| kind == texts.kind),
            (forms, _) => forms == Forms::DoNotMatter,
        }
    }

    fn keep_lowest_forms(&mut self, pair_of_row: &[u32], values: &Column) {
        self.forms = match (self.forms, values) {
            (Forms::AllAlike(kind), Column::Text(texts)) if kind.is_none_or(|kind| kind == texts.kind) => {
                Forms::AllAlike(Some(texts.kind))
            }
            (Forms::AllAlike(_), _) if !pair_of_row.is_empty() => Forms::MayDiffer,
            (forms, _) => forms,
        };
        if self.forms != Forms::MayDiffer {
            return;
        }
        let first_forms = self.values.items.copy(pair_of_row);
        for (row, pair) in pair_of_row.iter().enumerate() {
            let known = self.lower_forms.get(pair).cloned().unwrap_or_else(|| first_forms.value(row));
            let value = values.value(row);
            if value.form_order(&known).is_lt() {
                self.lower_forms.insert(*pair, value);
            }
        }
    }

    pub fn values_of(&self, pairs: &[u32]) -> Column {
        let values = self.values.items.copy(pairs);
        if self.lower_forms.is_empty() {
            return values;
        }
        let lowest_form =
            |(row, pair)| self.lower_forms.get(pair).cloned().unwrap_or_else(|| values.value(row));
        Column::from_values(pairs.iter().enumerate().map(lowest_form))
    }

    /// The sorted list of each slice of `pairs`. The pairs are in the order of their groups.
    fn sorted_lists(&self, slices: Vec<Slice>, pairs: &[u32]) -> Column {
        let (values, order) = self.sort_values(pairs);
        let mut items = values.gather(&order);
        if let Gives::Tally { as_autos } = self.gives {
            items = Column::from_values(pick(pairs, &order).iter().enumerate().map(|(item, &pair)| {
                let entry = [items.value(item), Value::integer(self.row_counts[pair as usize])];
                if as_autos { Value::list(entry.iter().map(to_auto)) } else { Value::list(entry) }
            }));
        }
        Lists { slices, items }.into()
    }

    /// For each row, the sorted list of the first `size` values that its group got. Rows that bring no new value
    /// share a list.
    fn lists_so_far(&self, groups: &[u32], sizes: Vec<i64>) -> Column {
        let mut rows: Vec<_> = (0..groups.len()).collect();
        rows.sort_by_key(|&row| groups[row]);
        let rows_of_groups = || rows.chunk_by(|&first, &second| groups[first] == groups[second]);
        let pairs: Vec<_> = rows_of_groups().flat_map(|rows| self.values.items_of(groups[rows[0]])).collect();
        let (values, order) = self.sort_values(&pairs);

        let mut slices = vec![Slice::default(); groups.len()];
        let mut positions = Vec::new();
        let mut start = 0;
        for rows in rows_of_groups() {
            let sorted = &order[start..][..self.sizes[groups[rows[0]] as usize] as usize];
            for rows in rows.chunk_by(|&first, &second| sizes[first] == sizes[second]) {
                let first = positions.len();
                let end = start as u32 + sizes[rows[0]] as u32;
                positions.extend(sorted.iter().filter(|&&position| position < end));
                for &row in rows {
                    slices[row] = Slice::new(first, positions.len());
                }
            }
            start += sorted.len();
        }
        Lists { slices, items: values.gather(&positions) }.into()
    }

    /// The values of these pairs, and the order of their positions by group and value.
    pub fn sort_values(&self, pairs: &[u32]) -> (Column, Vec<u32>) {
        let owners = pairs.iter().map(|&pair| self.values.owners[pair as usize].into());
        let batch = Batch::new(vec![Column::integers(owners.collect()), self.values_of(pairs)], pairs.len());
        (batch.columns[1].clone(), sort(&batch, &Key::ascending(0..2)).rows)
    }

    /// Drops all values, but keeps the groups and their sizes.
    pub fn forget_values(&mut self) -> Collect {
        self.pairs = KeyTable::default();
        self.lower_forms.clear();
        self.row_counts.clear();
        let values = std::mem::take(&mut self.values);
        self.values.grow(self.sizes.len());
        values
    }

    fn sorted_list(&self, group: u32) -> Value {
        let pairs = self.values.items_of(group);
        self.sorted_lists(vec![Slice::new(0, pairs.len())], &pairs).value(0)
    }
}

impl Accumulator for Distinct {
    fn grow(&mut self, group_count: usize) {
        self.values.grow(group_count);
        grow_to(&mut self.sizes, group_count, 0);
    }

    fn add(&mut self, groups: &[u32], arguments: &[Column]) {
        let values = &arguments[0];
        let has_value: Vec<_> = values.nulls(groups.len()).into_iter().map(|is_null| !is_null).collect();
        if has_value.contains(&false) {
            let rows = rows_where(&has_value);
            self.insert(&pick(groups, &rows), &values.gather(&rows), std::iter::repeat(1));
        } else {
            self.insert(groups, values, std::iter::repeat(1));
        }
    }

    fn add_running(&mut self, groups: &[u32], arguments: &[Column], faults: &mut Faults) -> Column {
        // The counts of `tally`, and the forms of the values, can change in a row that brings no new value.
        if self.is_tally() || !self.keeps_one_form(&arguments[0]) {
            return self.add_running_by_rows(groups, arguments, faults);
        }
        // The sizes are put back, and raised again row by row.
        let known_pairs = self.pairs.group_count() as u32;
        self.add(groups, arguments);
        for &group in &self.values.owners[known_pairs as usize..] {
            self.sizes[group as usize] -= 1;
        }
        let key =
            [Column::integers(groups.iter().map(|&group| group.into()).collect()), arguments[0].clone()];
        let mut next_pair = known_pairs;
        let size_after = |(&group, pair): (&u32, u32)| {
            let is_new = pair == next_pair;
            next_pair += u32::from(is_new);
            self.sizes[group as usize] += i64::from(is_new);
            self.sizes[group as usize]
        };
        let sizes = groups.iter().zip(self.pairs.find(&key, groups.len())).map(size_after).collect();
        if self.gives == Gives::Count { Column::integers(sizes) } else { self.lists_so_far(groups, sizes) }
    }

    fn running_rows_within(&self, groups: &[u32], max_items: usize) -> usize {
        if self.gives == Gives::Count {
            return groups.len();
        }
        // At worst each row brings a new value, and so needs a list of its own.
        let mut items = 0;
        let fits = |&(row, &group): &(usize, &u32)| {
            items += self.sizes[group as usize] as usize + row + 1;
            items <= max_items
        };
        groups.iter().enumerate().take_while(fits).count().max(1)
    }

    fn as_spillable(&mut self) -> Option<&mut dyn Spillable> {
        if self.gives == Gives::Count { Some(self) } else { None }
    }

    fn merge(&mut self, groups: &[u32], saved: &Column) {
        let [values, row_counts] = saved_parts(saved, groups.len());
        let (owners, values) = Collect::flatten(groups, &values);
        let (counted, row_counts) = Collect::flatten(groups, &row_counts);
        self.insert(&owners, &values, integers_of(&row_counts, counted.len()).into_iter());
    }

    fn save(&mut self) -> Column {
        let (slices, pairs) = self.values.items_by_group();
        let mut row_counts = Column::NULL;
        if self.is_tally() {
            row_counts =
                Lists { slices: slices.clone(), items: Column::integers(pick(&self.row_counts, &pairs)) }
                    .into();
        }
        let values = Lists { slices, items: self.values_of(&pairs) }.into();
        let saved = save_parts([values, row_counts], self.sizes.len());
        *self = Self::new(self.gives, self.forms);
        saved
    }

    fn finish(&self, _: &mut Faults) -> Column {
        if self.gives == Gives::Count {
            return Column::integers(self.sizes.clone());
        }
        let (mut slices, pairs) = self.values.items_by_group();
        for slice in slices.iter_mut().filter(|slice| slice.is_null()) {
            *slice = Slice::default();
        }
        self.sorted_lists(slices, &pairs)
    }

    fn result(&self, group: u32, _: &mut Faults) -> Value {
        if self.gives == Gives::Count {
            Value::integer(self.sizes[group as usize])
        } else {
            self.sorted_list(group)
        }
    }

    fn bytes(&self) -> usize {
        let counts = self.row_counts.capacity() + self.sizes.capacity();
        self.pairs.bytes() + self.values.bytes() + counts * size_of::<i64>() + 128 * self.lower_forms.len()
    }

    fn parts(&self, group: u32) -> StateParts {
        if self.gives == Gives::Count { vec![("unique", self.sorted_list(group))] } else { Vec::new() }
    }
}

impl Spillable for Distinct {
    fn value_bytes(&self) -> usize {
        self.pairs.bytes() + self.values.items.bytes() + 2 * size_of_val(&self.values.owners[..])
    }

    fn take_values(&mut self) -> Vec<Batch> {
        self.sizes.fill(0);
        let Collect { items, owners, .. } = self.forget_values();
        let rows = owners.len();
        vec![Batch::new(
            vec![Column::integers(owners.into_iter().map(i64::from).collect()), items.finish()],
            rows,
        )]
    }

    /// Equal values are neighbours now, so only the last value of a batch can come again.
    fn add_sorted(&mut self, sorted: &Batch) {
        let groups: Vec<_> =
            integers_of(&sorted.columns[0], sorted.row_count).into_iter().map(|group| group as u32).collect();
        let Some(&last_group) = groups.last() else { return };
        let last_value = sorted.columns[1].gather(&[groups.len() as u32 - 1]);
        if let Some((group, value)) = self.last_sorted.replace((last_group, last_value)) {
            self.add(&[group], &[value]);
            self.sizes[group as usize] -= 1;
        }
        self.add(&groups, &sorted.columns[1..]);
        self.forget_values();
    }
}
