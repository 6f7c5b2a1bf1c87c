bash test/support/prepare.sh codex gemini-cli opencode
