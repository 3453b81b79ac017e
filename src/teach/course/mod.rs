//! The course: its lessons, exercises and glossary. `mrflow learn`, `:help` and the playground show them.
//!
//! The lessons and the glossary are pages of the book, which are built into the program. The exercises are
//! defined here, and the book's tests write them into the pages. So each text has one source.

#[cfg(feature = "tools")]
pub(crate) mod check;
mod exercise;
mod exercises;
pub mod glossary;
mod lesson;
mod markdown;

pub use exercise::{Exercise, ExerciseInput, Requirement};
pub use exercises::EXERCISES;
pub use lesson::{GENERATED_MARK, LESSONS, Lesson};
pub use markdown::{TEXT_WIDTH, file_of_block, lesson_of_link, markdown_to_text};
