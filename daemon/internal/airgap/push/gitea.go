package push

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/decklog/decklog/daemon/internal/refusal"
)

// grant lets the pull user read a repository, if the server is Gitea. Any other has its own ways to do that.
func (g GitServer) grant(ctx context.Context, path string) error {
	const permission = `{"permission":"read"}`
	api := strings.TrimSuffix(g.Address, "/") + "/api/v1"
	collaborator := fmt.Sprintf("%s/repos/%s/%s/collaborators/%s", api, g.PushUsername, strings.TrimSuffix(path, ".git"), g.PullUsername)
	err := g.with(ctx, path, func(remote gitRemote) error {
		answer, err := remote.call(ctx, http.MethodPut, collaborator, "application/json", strings.NewReader(permission), int64(len(permission)))
		switch {
		case err == nil:
			return answer.Close()
		case refusal.As(err) != nil && remote.lacksGiteaAPI(ctx, api):
			return nil
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot let %s read %w", g.PullUsername, err)
	}
	return nil
}

// lacksGiteaAPI reports whether the server has answered the question for Gitea's version, and not with one.
func (r gitRemote) lacksGiteaAPI(ctx context.Context, api string) bool {
	answer, err := r.call(ctx, http.MethodGet, api+"/version", "application/json", nil, 0)
	if err != nil {
		return refusal.As(err) != nil && !isRetryable(err)
	}
	defer answer.Close()
	var gitea struct{ Version string }
	return json.NewDecoder(io.LimitReader(answer, refusal.MaxRead)).Decode(&gitea) != nil || gitea.Version == ""
}
