package httpstep

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/activities/internal/stepfiles"
	"github.com/rota/rota/internal/location"
	"github.com/rota/rota/internal/text/localpath"
)

type input struct {
	URL     string              `json:"url" validate:"required"`
	Method  string              `json:"method"`
	Headers map[string]string   `json:"headers"`
	Query   map[string][]string `json:"query"`
	// Body is text to send as it is, or anything else to send as JSON.
	Body     json.RawMessage     `json:"body"`
	Form     map[string][]string `json:"form"`
	BodyFile *string             `json:"body_file"`
	Status   []string            `json:"status"`
	Save     string              `json:"save"`
	Timeout  time.Duration       `json:"timeout" validate:"min=0"`
	// Connection is for Save.
	Connection location.Connection `json:"connection"`
}

var (
	httpToken     = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")
	statusPattern = regexp.MustCompile(`^[2-5](\d\d|xx)$`)
)

func (in *input) Validate() error {
	var faults []error
	refuseIf := func(wrong bool, path, message string) {
		if wrong {
			faults = append(faults, activities.Invalid(path, "%s", message))
		}
	}
	u, err := url.Parse(in.URL)
	refuseIf(err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https", "url", "must be a URL that starts with http:// or https://")
	refuseIf(in.Method != "" && !httpToken.MatchString(in.Method), "method", "must be a method such as GET or POST")
	for name, value := range in.Headers {
		refuseIf(!httpToken.MatchString(name), "headers."+name, "is not a valid name for a header")
		refuseIf(strings.ContainsAny(strings.TrimSpace(value), "\r\n\x00"), "headers."+name, "must be one line")
	}
	for i, status := range in.Status {
		path := "status"
		if len(in.Status) > 1 {
			path = fmt.Sprintf("status.%d", i)
		}
		// A list of one cannot be told from a single value here, so its template may be at either path.
		refuseIf(!statusPattern.MatchString(status) && !strings.Contains(status, "${{"), path, "must be a status such as 200, or a class such as 2xx")
	}
	refuseIf(in.Form != nil && in.hasBody(), "form", "cannot be given with body")
	faults = append(faults, stepfiles.Faults("", in.Connection.Check("save", in.Save)))
	if in.BodyFile != nil {
		refuseIf(in.Form != nil || in.hasBody(), "body_file", "cannot be given with body or form")
		// An output that came out empty would otherwise turn an upload into a GET, which succeeds.
		refuseIf(*in.BodyFile == "", "body_file", "is empty: give a path, or null to send no file")
		if err := localpath.Check(*in.BodyFile); err != nil {
			faults = append(faults, activities.Invalid("body_file", "%v", err))
		}
	}
	return errors.Join(faults...)
}

func (in *input) hasBody() bool { return len(in.Body) > 0 && string(in.Body) != "null" }

func (in *input) expected() []string {
	if len(in.Status) == 0 {
		return []string{"2xx"}
	}
	return in.Status
}

func (in *input) expects(status int) bool {
	code := strconv.Itoa(status)
	return slices.Contains(in.expected(), code) || slices.Contains(in.expected(), code[:1]+"xx")
}
