package mask

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A shorter line of a secret, such as the brace of a JSON key file, is too common to hide.
const shortestLine = 8

// passwordPatterns find the password in a connection string. Its text is in one of the groups.
var passwordPatterns = []*regexp.Regexp{
	regexp.MustCompile(`://[^:/@\s]*:(\S+)@`),
	regexp.MustCompile(`^[^:/@\s]*:(.+)@\w*(?:\(.*\))?/`), // Go's MySQL driver: user:password@tcp(host)/db
	regexp.MustCompile(`(?i)\b(?:password|passwd|pwd)\s*=\s*(?:'([^']+)'|"([^"]+)"|([^\s&;]+))`),
}

// forms lists the texts that give the secrets away.
func forms(secrets []string) (all []string) {
	for _, secret := range secrets {
		for _, part := range append(passwords(secret), secret, strings.TrimSpace(secret)) {
			all = append(all, encodings(part)...)
		}
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); len(line) >= shortestLine {
				all = append(all, line)
			}
		}
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(form string) bool { return strings.TrimSpace(form) == "" })
}

func passwords(secret string) (found []string) {
	for _, pattern := range passwordPatterns {
		for _, groups := range pattern.FindAllStringSubmatch(secret, -1) {
			password := strings.Join(groups[1:], "")
			found = append(found, password)
			if decoded, err := url.PathUnescape(password); err == nil {
				found = append(found, decoded)
			}
		}
	}
	return found
}

func encodings(text string) []string {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	inJSON, _ := json.Marshal(text) // A string always marshals.
	inGo := strconv.Quote(text)
	inQuery := url.QueryEscape(text)
	strict := strings.ReplaceAll(inQuery, "+", "%20")
	return append(withinBase64(text), strings.ReplaceAll(text, "'", `'\''`), // As a shell traces it.
		text, string(inJSON[1:len(inJSON)-1]), inGo[1:len(inGo)-1],
		inQuery, strict, strings.ReplaceAll(strict, "%2F", "/"), url.PathEscape(text), url.User(text).String(),
		base64.StdEncoding.EncodeToString([]byte(text)), base64.StdEncoding.EncodeToString([]byte(text+"\n")),
	)
}

// withinBase64 gives the characters that a text alone decides, wherever it stands in something longer that is encoded,
// as a password does in a header of Basic authentication.
func withinBase64(text string) (pieces []string) {
	for skip := range min(3, len(text)) {
		whole := text[skip:]
		if piece := base64.StdEncoding.EncodeToString([]byte(whole[:len(whole)/3*3])); len(piece) >= shortestLine {
			pieces = append(pieces, piece)
		}
	}
	return pieces
}
