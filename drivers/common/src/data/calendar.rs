//! The Gregorian calendar. A library for this would bring time zones, and much more code.

#[derive(Clone, Copy)]
pub struct Date {
    pub year: i64,
    pub month: i64,
    pub day: i64,
}

impl Date {
    pub fn exists(self) -> bool {
        (1..=days_in(self.year, self.month)).contains(&self.day)
    }

    /// Counts the days from the first of January in the year 0, which was a Saturday.
    pub fn day_number(self) -> i64 {
        let multiples_before = |period: i64| (self.year + period - 1).div_euclid(period);
        let leap_days = multiples_before(4) - multiples_before(100) + multiples_before(400);
        let earlier_months: i64 = (1..self.month).map(|month| days_in(self.year, month)).sum();
        self.year * 365 + leap_days + earlier_months + self.day - 1
    }

    pub fn from_day_number(number: i64) -> Self {
        const DAYS_IN_400_YEARS: i64 = 146_097;
        // The estimate is at most a year out, so this start is never too late.
        let year = (number * 400).div_euclid(DAYS_IN_400_YEARS) - 1;
        let mut date = Self {
            year,
            month: 1,
            day: 1,
        };
        date.day += number - date.day_number();
        while !date.exists() {
            date.day -= days_in(date.year, date.month);
            date.year += date.month / 12;
            date.month = date.month % 12 + 1;
        }
        date
    }
}

fn days_in(year: i64, month: i64) -> i64 {
    match month {
        2 if year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) => 29,
        2 => 28,
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => 0,
    }
}
