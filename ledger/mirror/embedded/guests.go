package embedded

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"

	"github.com/nats-io/nats-server/v2/server"
)

// Guest is a kind of client that has a token of its own, and may use only some subjects.
type Guest struct {
	Name               string
	Publish, Subscribe []string
}

// token is derived from the owner's, so that it lasts as long as the store and needs no file.
func (g Guest) token(ownerToken string) string {
	mac := hmac.New(sha256.New, []byte(ownerToken))
	mac.Write([]byte(g.Name))
	return hex.EncodeToString(mac.Sum(nil))
}

// authenticator admits a server's owner and its guests, by their tokens.
type authenticator struct {
	ownerToken string
	guests     []Guest
}

func (a authenticator) Check(client server.ClientAuthentication) bool {
	presents := func(token string) bool {
		return subtle.ConstantTimeCompare([]byte(client.GetOpts().Token), []byte(token)) == 1
	}
	for _, g := range a.guests {
		if presents(g.token(a.ownerToken)) {
			client.RegisterUser(&server.User{Username: g.Name, Permissions: &server.Permissions{
				Publish:   &server.SubjectPermission{Allow: g.Publish},
				Subscribe: &server.SubjectPermission{Allow: g.Subscribe},
			}})
			return true
		}
	}
	return presents(a.ownerToken)
}

// Address is where a server listens on loopback, and a token that it accepts.
type Address struct {
	Port  int
	Token string
}

// Owner returns the address with all rights. The handle must be one of [Host].
func (h *Handle) Owner() Address { return Address{h.server.port, h.server.token} }

// Invite returns the address for one of the guests that were given to [Host].
func (h *Handle) Invite(g Guest) Address { return Address{h.server.port, g.token(h.server.token)} }
