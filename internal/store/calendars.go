package store

// CalendarsInUse lists the IDs of the live versions of the calendars that a DAG names.
func (r *Reader) CalendarsInUse() ([]int64, error) {
	return all[int64](r, `SELECT version_id FROM definitions d WHERE kind = 'calendar' AND EXISTS (SELECT 1 FROM mentions WHERE kind = 'calendar' AND name = d.name)`)
}

// CalendarUsers lists the IDs of the live versions of the DAGs that name a calendar.
func (r *Reader) CalendarUsers(calendar string) ([]int64, error) {
	return all[int64](r, `SELECT version_id FROM definitions WHERE kind = 'dag' AND name IN (SELECT dag FROM mentions WHERE kind = 'calendar' AND name = ?) ORDER BY name`, calendar)
}

// ToldOfCalendar lists the channels whose last notice of a calendar was this one.
func (r *Reader) ToldOfCalendar(calendar, notice string) ([]string, error) {
	return all[string](r, `SELECT channel FROM calendar_notices WHERE calendar = ? AND notice = ?`, calendar, notice)
}

// ClaimCalendarNotice reports whether the caller is the first to give a channel this notice.
func (tx *Tx) ClaimCalendarNotice(calendar, channel, notice string) (bool, error) {
	return tx.changes(`INSERT INTO calendar_notices (calendar, channel, notice) VALUES (?, ?, ?)
		ON CONFLICT (calendar, channel) DO UPDATE SET notice = excluded.notice WHERE calendar_notices.notice <> excluded.notice`, calendar, channel, notice)
}
