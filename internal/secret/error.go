package secret

import "errors"

// Error returns err with no secret in its text, or in that of any error that it wraps.
// [errors.Is] matches the result as it matched err. [errors.As] finds only those errors
// that held no secret. If none did, the result is err itself.
func (m *Masker) Error(err error) error {
	masked, _ := m.maskError(err)
	return masked
}

func (m *Masker) maskError(err error) (masked error, changed bool) {
	if err == nil {
		return nil, false
	}
	result := &maskedError{text: m.Mask(err.Error()), original: err}
	changed = result.text != err.Error()
	for _, inner := range wrappedBy(err) {
		inner, innerChanged := m.maskError(inner)
		result.wrapped = append(result.wrapped, inner)
		changed = changed || innerChanged
	}
	if !changed {
		return err, false
	}
	return result, true
}

func wrappedBy(err error) []error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return joined.Unwrap()
	}
	if inner := errors.Unwrap(err); inner != nil {
		return []error{inner}
	}
	return nil
}

type maskedError struct {
	text    string
	wrapped []error
	// original serves only to answer Is.
	original error
}

func (e *maskedError) Error() string        { return e.text }
func (e *maskedError) Unwrap() []error      { return e.wrapped }
func (e *maskedError) Is(target error) bool { return errors.Is(e.original, target) }
