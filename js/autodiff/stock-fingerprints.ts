// The fingerprints of the gradients of tfjs 4.0 to 4.22. scripts/add-fingerprints.mjs writes them.
export const STOCK_FINGERPRINTS = `
1en7ex6 1yrpu7onf96ilu 2091bgs 2kcpn7um3yb 2mcab2fh 2rj48zkht6 2v7sutszje 48gsrfi 4rpz8hx 4xh9ufc5
4z4cxvq 5kqak6c 66naov1l7ac 6r9gkdebdg 6zzqg4k 740j7rqhh 7fonwip2p 7l3wheaj451g 7ohzid8 7qi0ro1
876uutz 8iez4qbs 9r8slo0vu5nbnhcq1qta2fuv a72gkicql avndg1s8 avztar0bn1ygdy bk4k1dxt bkrrirchbvzlb
ck8o7qi cosk8x6 d11jstykbb19w d97dqqr ddo4xgq dsj900y dy4ljud e3t9x9i54vly eljk6dd eqxj9fdv
f3c4t0rltg f8ig1e2 fyi34ufil ge7x3mb geeld5k97 gl4c9mw146xnsn gnqahqo gqczncw gqvxb4vl0knoa2u7
h1lrrzl hhj1i3t hjy6sxr hp7iis8jz hzlg6020b iena8np imt07ndzhjxi3zjjkn3axlvnk4wgl ir0sgcmh1umc2hnfi0
iudbicd jm4wa4ccz jnf5f3swduqzoob jx9hf8y kffsnxtu kn2rrs8m16b l2e7yjfjdr4 m87hadd ma633k1q7uh9d
mbyfz0nkqt mfzdzpv527smfrk7m0v mjdq071 mlk197gk mls077g n97ln2pud0jly1 neo7k61 nwhd5segb opfjlqt
paok5mp phgqdzzheof2q7h6xcx pmme85bc prvfj6k pw9vnhd q99fq9vj2dxtz0sqk560 q9kpxysgjx1 qeghjxa
r65bsjh r8secdz rvf4igwf62k4 s0hf2nsy se92djwt6 spklke4c9 sr8eyurzxkb5 suy7mwfwb t2g9wmtipk
t4v1z7efe4jq um6ure12 unl40xktbq vlv8hh2p vvk3mv4 wfnc96dijh7z wik90m0fh wxdakl58bp x560wsaoz
ys995s858um yug1p25e7gf3 zqkgp6i
`;
