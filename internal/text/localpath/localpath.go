// Package localpath tells the path of a file from a URL.
package localpath

import (
	"fmt"
	"regexp"
)

// One slash is enough, as tools that tidy paths drop the second.
var scheme = regexp.MustCompile(`^\s*([A-Za-z][\w+.:-]+:)/`)

// Check refuses a URL, which would otherwise name a folder such as "s3:".
// The error quotes only the scheme, since the rest may hold a password.
func Check(path string) error {
	if match := scheme.FindStringSubmatch(path); match != nil {
		return fmt.Errorf("must be a local path, and %s// is a URL's scheme: for a folder of that name, start with ./", match[1])
	}
	return nil
}
