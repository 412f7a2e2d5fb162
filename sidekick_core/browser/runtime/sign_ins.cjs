// The origins at which this browser has signed in. A cookie does not tell, since nearly every site sets one.
// Once in, an origin stays in: being wrong that way costs one card.
const { originOf } = require("../guard/holding.cjs");

class SignIns {
  constructor(context) {
    this.origins = new Set();
    this.isUnderWay = false; // a password was typed, and the site that it is for may be another one
    context.on("console", (message) => (this.isUnderWay ||= message.text() === "sidekick: password"));
    context.on("request", (request) => this.requested(request));
  }

  // A token for the page's own origin, or the return from signing in elsewhere (RFC 6749).
  requested(request) {
    const { origin, searchParams } = new URL(request.url());
    const { authorization, referer = "" } = request.headers();
    const isReturn = request.isNavigationRequest() && searchParams.has("code") && searchParams.has("state");
    if (isReturn || (authorization && originOf(referer) === origin)) this.origins.add(origin);
  }

  // `signs` come from the page at `address` (sign_ins.js).
  saw(address, { asksPassword, offersSignOut }) {
    const isThrough = this.isUnderWay && !asksPassword;
    if (isThrough) this.isUnderWay = false;
    if (isThrough || offersSignOut) this.origins.add(originOf(address));
  }
}

module.exports = { SignIns };
