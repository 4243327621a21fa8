package script

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
)

// Form is how a time is given to the database.
type Form struct {
	Arg TimeArg
	// Value is bound in place of the argument's own text, unless it is empty.
	Value string
	// SQL stands where the placeholder did, unless it is empty. In it, {self} is the placeholder and {other} is Arg.Other.
	SQL string
}

// With returns the statement with its times in those forms.
func (s Statement) With(forms ...Form) Statement {
	w := writer{dialect: s.dialect, positions: map[int]int{}}
	byStart := map[int]Form{}
	for _, form := range forms {
		if form.Value != "" || form.SQL != "" {
			byStart[form.Arg.self.first] = form
		}
	}
	for i := 0; i < len(s.bound); i++ {
		if form, ok := byStart[i]; ok {
			w.form(s.bound, form)
			i = form.Arg.self.last
		} else {
			w.tokens(s.bound, span{i, i})
		}
	}
	s.SQL, s.Args, s.positions = string(bytes.TrimSpace(w.sql)), w.args, w.positions
	return s
}

func (w *writer) tokens(all []token, part span) {
	for i := part.first; i <= part.last; i++ {
		if t := all[i]; t.value == nil {
			w.sql = append(w.sql, t.text...)
		} else {
			w.positions[i] = len(w.args)
			w.argument(t.value, all[i+1:])
		}
	}
}

var formField = regexp.MustCompile(`\{(self|other)\}`)

func (w *writer) form(all []token, form Form) {
	arg, text := form.Arg, cmp.Or(form.SQL, "{self}")
	self := slices.Clone(all[arg.self.first : arg.self.last+1])
	self[arg.token-arg.self.first].value, _ = json.Marshal(cmp.Or(form.Value, arg.Text)) // Text always encodes.
	fields := formField.FindAllString(text, -1)
	w.sql = append(w.sql, ' ')
	for i, piece := range formField.Split(text, -1) {
		w.sql = append(w.sql, piece...)
		if i < len(fields) && fields[i] == "{self}" {
			w.tokens(self, span{0, len(self) - 1})
		} else if i < len(fields) {
			w.tokens(all, arg.other)
		}
	}
}

// Subquery is the statement in parentheses. MySQL keeps a subquery's order only if it has a LIMIT.
func (s Statement) Subquery() string {
	if s.dialect == MySQL && s.has("ORDER") && !s.has("LIMIT", "FETCH") {
		return "(" + s.SQL + "\nLIMIT 18446744073709551615)"
	}
	return "(" + s.SQL + "\n)"
}
