package model

import (
	"errors"
	"fmt"
	"net/http"
)

// The kinds of refusal. Unlike other errors, asking again does not mend them.
var (
	ErrNotFound     = errors.New("not found")
	ErrInvalid      = errors.New("invalid")
	ErrConflict     = errors.New("conflict")
	ErrUnauthorized = errors.New("unauthorized")
	ErrForbidden    = errors.New("forbidden")
	ErrTooLarge     = errors.New("too large")
)

// ErrFull is the one kind of refusal that time may mend.
var ErrFull = errors.New("full")

type refusal struct {
	kind    error
	message string
}

func (r refusal) Error() string { return r.message }
func (r refusal) Unwrap() error { return r.kind }

// Refuse returns an error of one of the kinds above, with a message written for the user.
func Refuse(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Sprintf(format, args...)}
}

// Refused reports whether err came from Refuse.
func Refused(err error) bool {
	return errors.As(err, new(refusal))
}

var statuses = map[error]int{
	ErrNotFound: http.StatusNotFound, ErrInvalid: http.StatusUnprocessableEntity, ErrConflict: http.StatusConflict,
	ErrUnauthorized: http.StatusUnauthorized, ErrForbidden: http.StatusForbidden, ErrFull: http.StatusTooManyRequests,
	ErrTooLarge: http.StatusRequestEntityTooLarge,
}

// StatusOf gives the HTTP status that stands for an error.
func StatusOf(err error) int {
	if r, ok := errors.AsType[refusal](err); ok {
		return statuses[r.kind]
	}
	return http.StatusServiceUnavailable
}

// RefusalOfStatus is the inverse of StatusOf. It returns nil for a status that is worth another try.
func RefusalOfStatus(status int) error {
	for kind, known := range statuses {
		if known == status && status != http.StatusTooManyRequests {
			return kind
		}
	}
	if status == http.StatusBadRequest {
		return ErrInvalid
	}
	return nil
}
