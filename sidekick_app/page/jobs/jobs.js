// In scope for the conversation's script. A ledger is fetched only while it is open.

function showJobs(holder, jobs) {
  for (const card of [...holder.children]) if (!jobs.some(({ id }) => id === card.dataset.job)) card.remove();
  for (const { id, html } of jobs) {
    const card = [...holder.children].find((one) => one.dataset.job === id) ?? holder.appendChild(newJob(id));
    if (fill(card.querySelector("header"), html) && !card.loading) loadLedger(card);
  }
}

function newJob(id) {
  const card = $("template.job-frame").content.firstElementChild.cloneNode(true);
  const turnTo = (start) => loadLedger(Object.assign(card, { start }));
  card.dataset.job = id;
  card.querySelector(".items").addEventListener("toggle", () => loadLedger(card));
  card.addEventListener("input", () => turnTo(0));
  card.addEventListener("click", ({ target }) => target.dataset.start && turnTo(Number(target.dataset.start)));
  return card;
}

async function loadLedger(card) {
  if (!card.querySelector(".items").open) return;
  const [find, amiss] = card.querySelectorAll(".sieve input");
  const head = card.querySelector("header").innerHTML;
  const asked = { conversation, job: card.dataset.job, start: card.start ?? 0, find: find.value, amiss: amiss.checked };
  const mine = (card.loading = call("ledger", asked));
  const { html } = await mine.catch((error) => ({ html: make("p", { textContent: error.message }).outerHTML }));
  if (card.loading !== mine) return;
  card.loading = null;
  fill(card.querySelector(".ledger"), html);
  if (head !== card.querySelector("header").innerHTML) loadLedger(card); // the job went on meanwhile
}
