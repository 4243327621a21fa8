// Package excerpt cuts users' text short for messages.
package excerpt

import "strings"

// Mark stands for what was cut. The mask looks for the start of a secret before it.
const Mark = "..."

// Of gives at most the first bytes of a text, and marks a cut.
func Of(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes], "") + Mark
}
