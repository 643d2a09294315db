package secret_test

import (
	"strings"
	"testing"

	"github.com/panekit/panekit/internal/secret"
)

func TestCredentialNamesGoByWholeWords(t *testing.T) {
	for want, names := range map[bool]string{
		true: `GH_PAT DB_PASS NPM_AUTH npm_config__auth ANTHROPIC_API_KEY OPENAI_APIKEY PGPASSWORD MYSQL_PWD github_token
			AWS_SECRET_ACCESS_KEY GOOGLE_APPLICATION_CREDENTIALS dbPass KEY2 SSHPASS SECRET_KEY_BASE SLACK_WEBHOOK_URL SECRET_CACHE_KEY`,
		false: `PATH GOPATH AUTHOR GIT_AUTHOR_NAME KEYBOARD XKB_KEYMAP PWD OLDPWD BYPASS COMPASS PATTERN MONKEY _
			SSH_AUTH_SOCK TOKEN_FILE AUTH_METHOD MAX_THINKING_TOKENS TOKENIZERS_PARALLELISM PYTHON_KEYRING_BACKEND JIRA_ISSUE_KEY CACHE_KEY`,
	} {
		for name := range strings.FieldsSeq(names) {
			if got := secret.IsCredentialName(name); got != want {
				t.Errorf("IsCredentialName(%q) = %t", name, got)
			}
		}
	}
}
