package database

// FileOf gives the path in a SQLite URL, and "" for any other database.
func FileOf(url string) string {
	if address, err := ParseURL(url); err == nil && address.file != ":memory:" && address.url.Query().Get("mode") != "memory" {
		return address.file
	}
	return ""
}
