package fetch

import (
	"errors"
	"net/url"
)

var errBadURL = errors.New("not a valid URL; percent-encode any special characters in its credentials")

// splitCredentials takes the credentials out of a URL, so that nothing which is
// given the URL can quote them.
func splitCredentials(address string) (*url.URL, *url.Userinfo, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, nil, errBadURL
	}
	user := u.User
	u.User = nil
	return u, user, nil
}

// withoutURL returns the cause of a request's error, for a message that names the URL itself.
func withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}
