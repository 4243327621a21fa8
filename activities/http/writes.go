package httpstep

import "github.com/rota/rota/internal/location"

// Writes names the local file that the step writes.
func (in *input) Writes() map[string]string {
	return map[string]string{"save": location.LocalPath(in.Save)}
}
