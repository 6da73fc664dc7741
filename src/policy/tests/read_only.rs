use Decision::{Allow, Ask};

use super::*;

#[test]
fn commands_that_only_look_need_no_rule() {
    with_rules(&[], &[], &[]).expect(
        Allow,
        &[
            "ls -la ~ *.rs src/{a,b}",
            "grep -rn 'a|b' . | sort -k 2 | uniq -c | head -n 3",
            "find . -name '*.rs' -exec grep -l x {} +",
            "find . -type f -print0 | xargs -0 wc -l",
            "git -C sub --no-pager log --oneline -5 -- \"$1\"",
            "git branch -vv; git tag -l 'v*'; git remote -v; git stash list; git config user.name",
            "sed -n '1,5p;/a/,/b/{s/[^/]*$//g;p}' f",
            "awk -F: 'NR > 1 || /a|b/ { print $1 }' f",
            "for ((i = 0; i < 3; i++)); do echo $((i * 2)); done",
            "n=$(wc -l < f); [ $n -gt 3 ] && [[ $n -lt 9 ]]",
            "while IFS= read -r line; do echo \"${line%.*}\"; done < f",
            "case $(uname) in (a|b) echo \"$(case x in x) echo;; esac)\";; *) ;; esac",
            "a=(x y); for i in {0..1}; do echo \"${a[i]}\" \"${a[@]}\"; done",
            "diff <(sort a) <(sort b) >/dev/stderr",
            "cat <<-A <<'B'\n\t$HOME\n\tA\n$(x\nB",
            "set -euo pipefail; command -v node",
        ],
    );
}

#[test]
fn their_arguments_can_make_them_write_or_run() {
    with_rules(&[], &[], &[]).expect(
        Ask,
        &[
            "find . -delete",
            "find . -fprint m",
            "find . $(echo -delete)",
            "find . -name -exec -delete ';'",
            "find . -exec echo \"$1\" -delete",
            "sort -o m f",
            "sort -uom f",
            "sort --out=m f",
            "sort *",
            "echo -om | xargs sort",
            "uniq in out",
            "uniq src/*",
            "xxd in out",
            "xxd -ps in out",
            "xxd in -b",
            "tree -Lo 1 m",
            "env -i ls",
            "tee m",
            "git -c core.pager=x log",
            "git log --output=m",
            "git log --grep -- --output=m",
            "git grep -Ox a",
            "git branch new",
            "git branch -D old",
            "git tag v1",
            "git config user.name me",
            "git config --unset a.b",
            "git stash",
            "git remote add a b",
            "git reflog expire",
            "rg --pre x a",
            "fd -x rm",
            "sed -i s/a/b/ f",
            "sed 'w m' f",
            "sed s/a/b/e f",
            "sed -n p -e '1e x' f",
            "sed --expr='w m' p",
            "awk 'BEGIN { system(\"x\") }'",
            "awk '{ print > \"m\" }'",
            "awk '{ print >= \"m\" }'",
            "awk '{ print | \"sh\" }'",
            "awk -f x",
            "date -s now",
            "date 01010101",
            "tree -o m",
            "cat f 1<m >/dev/stdout",
            "cat f <m >&0 >/dev/stdout",
            "echo a >&m",
            "echo a <>m",
        ],
    );
}

#[test]
fn reading_credentials_is_not_read_only() {
    let judge = with_rules(&[], &[], &[]);
    judge.expect(
        Ask,
        &[
            "cat ~/.ssh/id_ed25519",
            "cat \"$HOME\"/.aws/../.aws/credentials",
            "cat ../.netrc",
            "cat ~/.s*/id*",
            "cat ~/.{ssh,x}/id",
            "cat ~root/.ssh/id",
            "cd ~/.ssh && cat id",
            "cd; cat .ssh/id",
            "tr a b < ~/.netrc",
            "grep -r token ~",
            "grep -f ~/.netrc x",
            "f=~/.netrc; cat $f",
            "find ~ -name id | xargs cat",
            "git diff --no-index /dev/null ~/.netrc",
            "cat /proc/self/environ",
            "cat < /dev/tcp/example.test/80",
            "env",
            "printenv",
            "ps auxe",
            "set",
            "export",
            "echo ${GITHUB_TOKEN:-none}",
            "printenv AWS_SECRET_ACCESS_KEY",
        ],
    );
    judge.expect(
        Allow,
        &[
            "ls ~/.ssh",
            "cat ~/*",
            "rg todo ~",
            "grep -r / src",
            "cat .npmrc",
            "[ -n \"$API_KEY\" ]",
            "echo ${API_KEY:+set}",
        ],
    );
}
