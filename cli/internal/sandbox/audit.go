package sandbox

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	auditPolicyFile = "audit.yaml"
	auditLogFile    = "audit.log"
	auditPolicy     = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
omitManagedFields: true
rules:
  - {level: None, users: [` + ownUser + `, "system:apiserver"]}
  - {level: None, resources: [{group: coordination.k8s.io}, {group: authentication.k8s.io}, {group: authorization.k8s.io}, {group: "", resources: [events, pods/portforward]}]}
  - {level: Request, verbs: [create, update, patch, delete]}
`
)

// Write is a change that the API server has made at a user's request.
type Write struct {
	// Time is when the request arrived.
	Time time.Time
	// Agent is the request's User-Agent.
	Agent string
	// Verb is create, update, patch or delete. A server-side apply that makes an object is a create.
	Verb string
	Subject
	// Body is what was sent, as JSON.
	Body json.RawMessage
}

// Subject names an object as a request does.
type Subject struct {
	Resource        schema.GroupVersionResource
	Namespace, Name string
}

func (s Subject) String() string {
	return s.Resource.GroupResource().String() + " " + strings.TrimPrefix(s.Namespace+"/"+s.Name, "/")
}

// auditLog indexes the lines that have been read so far, and leaves their bodies on disk.
type auditLog struct {
	mu    sync.Mutex
	lines []auditLine
	end   int64
}

type auditLine struct {
	Write
	offset, size int64
}

func (s *Sandbox) auditFlags() []string {
	if !s.audited {
		return nil
	}
	return []string{"--audit-policy-file=" + s.path(auditPolicyFile), "--audit-log-path=" + s.path(auditLogFile), "--audit-log-maxsize=100000"}
}

// Writes returns the matching writes in the order in which they were answered, except those to Leases and
// Events. The Write that match is given has no Body.
func (s *Sandbox) Writes(match func(Write) bool) ([]Write, error) {
	file, err := os.Open(s.path(auditLogFile))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	lines, err := s.audit.catchUp(file)
	if err != nil {
		return nil, err
	}
	var writes []Write
	for _, line := range lines {
		if !match(line.Write) {
			continue
		}
		var entry struct{ RequestObject json.RawMessage }
		if err := json.NewDecoder(io.NewSectionReader(file, line.offset, line.size)).Decode(&entry); err != nil {
			return nil, err
		}
		line.Body = entry.RequestObject
		writes = append(writes, line.Write)
	}
	return writes, nil
}

func (a *auditLog) catchUp(file *os.File) ([]auditLine, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, err := file.Seek(a.end, io.SeekStart); err != nil {
		return nil, err
	}
	for reader := bufio.NewReader(file); ; {
		text, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return a.lines, nil
		}
		var entry auditEntry
		if err := errors.Join(err, json.Unmarshal(text, &entry)); err != nil {
			return nil, err
		}
		if entry.tookEffect() {
			a.lines = append(a.lines, auditLine{entry.write(), a.end, int64(len(text))})
		}
		a.end += int64(len(text))
	}
}

type auditEntry struct {
	Verb, UserAgent, RequestURI string
	RequestReceivedTimestamp    time.Time
	ResponseStatus              struct{ Code int }
	ObjectRef                   struct{ APIGroup, APIVersion, Resource, Namespace, Name string }
}

func (e auditEntry) tookEffect() bool {
	return e.ResponseStatus.Code < http.StatusMultipleChoices && !strings.Contains(e.RequestURI, "dryRun=")
}

func (e auditEntry) write() Write {
	ref := e.ObjectRef
	if ref.Resource == "namespaces" {
		ref.Namespace = "" // the log puts a namespace inside itself
	}
	if e.ResponseStatus.Code == http.StatusCreated {
		e.Verb = "create"
	}
	resource := schema.GroupVersionResource{Group: ref.APIGroup, Version: ref.APIVersion, Resource: ref.Resource}
	return Write{Time: e.RequestReceivedTimestamp, Agent: e.UserAgent, Verb: e.Verb, Subject: Subject{resource, ref.Namespace, ref.Name}}
}
