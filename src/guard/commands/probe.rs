//! `git lease doctor`'s proof that git runs the guard's hook.

use anyhow::{Result, bail};

use crate::guard::Guard;
use crate::guard::txn::PROBE_VARIABLE;
use crate::model::{Agent, AgentId, Id, Role, Worktree, shown};
use crate::os::process;
use crate::repo::Git;

impl Guard {
    /// Prove that git's hook stops a transaction in a worktree. With `afresh`, what the ledger believes of it is ignored.
    pub fn probe(&self, at: &Worktree, afresh: bool) -> Result<()> {
        // The hook is armed only while an agent lives.
        let (mut txn, nonce) = (self.begin_command()?, Id::random().to_string());
        txn.ledger.armed.take_if(|_| afresh);
        let agent = Agent::new(AgentId::PERSON, "doctor", &nonce, "doctor".to_owned(), Role::Session, txn.now);
        txn.ledger.agents.push(Agent { process: process::identify(std::process::id()), ..agent });
        txn.watch(at);
        txn.commit()?;
        let input = format!("start\nverify refs/heads/git-lease-probe-{nonce}\nprepare\nabort\n");
        let outcome =
            Git::plain(&at.top).env(PROBE_VARIABLE, &nonce).args(["update-ref", "--stdin"]).input(input).run();
        let mut txn = self.begin()?;
        txn.ledger.agents.retain(|agent| agent.id != AgentId::PERSON);
        txn.commit()?;
        match outcome {
            Err(refusal) if refusal.to_string().contains(&nonce) && !refusal.to_string().contains("cannot lock") => {
                Ok(())
            }
            Err(other) => Err(other),
            Ok(_) => bail!(
                "git did not run it in {}. Run `git lease doctor --fix`, and look for `core.hooksPath` in the environment",
                shown(&at.top)
            ),
        }
    }
}
